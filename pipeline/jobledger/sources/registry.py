"""Every source, in the order of loading. Flags, settings, assets, raw tables and status lines come from here."""

from dataclasses import replace
from importlib import import_module

from jobledger.ingest.signs import Claim, kinds_read
from jobledger.ingest.source import Source

_FOLDERS = [
    "sacct.pull",
    "sacct",
    "sacct.events",
    "jobcomp",
    "schedulers",
    "tables",
    "logs",
    "monitor",
    "archive",
    "prometheus",
]
_STATED: list[Source] = [import_module(f"jobledger.sources.{folder}.source").SOURCE for folder in _FOLDERS]
_CLAIMS = [Claim(each.name, each.flag, each.sign) for each in _STATED if each.sign]
SOURCES = [
    replace(each, claims=_CLAIMS, flag_help=each.flag_help.replace("{kinds}", kinds_read(each.flag, _CLAIMS)))
    for each in _STATED
]

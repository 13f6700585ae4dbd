"""Every source, in the order of loading. Flags, settings, assets, raw tables and status lines come from here."""

from importlib import import_module

from jobledger.ingest.source import Source

_FOLDERS = [
    "sacct.pull",
    "sacct",
    "sacct.events",
    "jobcomp",
    "logs",
    "monitor",
    "archive",
    "prometheus",
]
SOURCES: list[Source] = [import_module(f"jobledger.sources.{folder}.source").SOURCE for folder in _FOLDERS]

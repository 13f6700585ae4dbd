"""What Tab offers for a value that is plain text: by its flag or its metavar, so alike in every command."""

import copy
import re
import zoneinfo
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import click
from click.shell_completion import CompletionItem

from jobledger.reports.catalog import TABLES
from jobledger.reports.safe_text import for_terminal
from jobledger.reports.totals import ensure_totals
from jobledger.site import Site
from jobledger.store.database import open_published

_NAME_QUERIES = {
    "--cluster": "select cluster from clusters",
    "--user": "select distinct user_name from usage_totals",
    "--group": "select distinct group_name from usage_totals",
    "--account": "select distinct account from usage_totals",
    "--partition": "select distinct partition_name from usage_totals",
    "--phase": "select distinct phase from usage_totals",
}


class _Names(click.types.StringParamType):
    def __init__(self, names: Callable[[click.Context], Iterable[str]]) -> None:
        self._names = names

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        """A name with control characters would act on the terminal, and is left out."""
        names = {
            name for name in self._names(ctx) if name.startswith(incomplete) and for_terminal(name) == name
        }
        return [CompletionItem(name) for name in sorted(names)]


def with_suggestions(command: click.Command) -> click.Command:
    """A copy that is only for completing."""
    command = copy.copy(command)
    command.params = [copy.copy(parameter) for parameter in command.params]
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _completing_type(parameter.opts[-1], parameter.metavar or "")
    return command


def _completing_type(flag: str, metavar: str) -> click.types.StringParamType | click.Path:
    if flag in _NAME_QUERIES:
        return _Names(partial(_stored, _NAME_QUERIES[flag]))
    if metavar.startswith("TABLE"):
        return _Names(lambda context: [*metavar.split("|")[1:], *_stored(TABLES, context)])
    if metavar == "ZONE":
        return _Names(lambda context: zoneinfo.available_timezones())
    if re.search("PATH|FILE|COMMAND", metavar) or flag.endswith("-path"):
        return click.Path()
    return click.STRING


def _stored(query: str, context: click.Context) -> list[str]:
    """Nothing, if the warehouse or the settings cannot be read: the command will say why."""
    with suppress(Exception):
        site = Site(context.params.get("warehouse"), context.params.get("config"))
        with open_published(site.warehouse) as connection:
            ensure_totals(connection)
            return [name for name, *_ in connection.execute(query).fetchall() if name]
    return []

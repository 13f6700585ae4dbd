"""The `jobledger` command."""

import gc
import importlib
import io
import os
import re
import signal
import sys
import threading

import click
from click.shell_completion import CompletionItem

from jobledger.cli.groups import COMMANDS as COMMANDS
from jobledger.cli.groups import GROUPS, SUMMARIES
from jobledger.console.shells import COMPLETE_VARIABLE
from jobledger.errors import JobledgerError, WrongCallError, cause_of
from jobledger.reports.safe_text import for_terminal
from jobledger.without_pandas import hide_pandas


class LazyCommands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(COMMANDS[cmd_name]).command
        if ctx and ctx.resilient_parsing:
            from jobledger.console.suggestions import with_suggestions

            return with_suggestions(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, summaries in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=SUMMARIES[name]) for name in names] + flags


@click.group(
    cls=LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Start with `jobledger demo --warehouse demo-warehouse`. `jobledger COMMAND --help` lists a command's flags.",
)
@click.version_option(package_name="jobledger")
def cli() -> None:
    """A ledger of everything that ran on a cluster."""


class Terminated(BaseException):
    pass


def _terminate(*_: object) -> None:
    raise Terminated


def _signal_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what a signal raises during a finaliser, and the run would go on as if none had come."""
    if lost.exc_type.__name__ not in ("Terminated", "KeyboardInterrupt", "DagsterExecutionInterruptedError"):
        sys.__unraisablehook__(lost)
        return
    number = signal.SIGTERM if lost.exc_type is Terminated else signal.SIGINT
    later = threading.Timer(0.05, os.kill, [os.getpid(), number])
    later.daemon = True
    later.start()


def program() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    sys.unraisablehook = _signal_again
    # Dask compares this process's packages with its workers'.
    if not any(each.startswith("--scheduler") for each in sys.argv):
        hide_pandas()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under cron, the locale may have no letters but ASCII.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main()
    finally:
        # Else Python looks for garbage among all objects once more, just before it exits.
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    # Commands make many objects that live to the end. Looking for garbage among them costs seconds.
    gc.set_threshold(200_000)
    try:
        cli(arguments, prog_name="jobledger", complete_var=COMPLETE_VARIABLE)
    except SystemExit:
        raise
    except BaseException as error:
        if os.environ.get("JOBLEDGER_DEBUG"):
            raise
        click.echo(for_terminal(f"Error: {_describe(error)}", keep="\n"), err=True)
        sys.exit(2 if isinstance(error, WrongCallError) else 1)


# Arrow, DuckDB, SQLite and Dagster each have an error of their own for these, so the whole chain of causes is searched.
_CIRCUMSTANCES = {
    "No space left on device|disk is full|Disk quota exceeded|File too large": "the disk is full, or its quota is. "
    "The published tables are unchanged; make room and run again.",
    r"(?m)^(\S+\.)?(Terminated|KeyboardInterrupt|DagsterExecutionInterruptedError|InterruptException)\b"
    "|Query interrupted": "stopped by a signal. What was stored is kept, and the published tables are whole; run again to go on.",
}


def _describe(error: BaseException) -> str:
    import traceback

    # DuckDB quotes the user's query, which may search for these very words.
    causes = re.sub(r"(?m)^LINE \d+: .*", "", "".join(traceback.format_exception(error)))
    for pattern, message in _CIRCUMSTANCES.items():
        if re.search(pattern, causes):
            return message
    if isinstance(error, JobledgerError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error)
    return f"{type(error).__name__}: {cause_of(error)}\nThis may be a bug; JOBLEDGER_DEBUG=1 shows where it arose."

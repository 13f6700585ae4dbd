"""The `jobledger` command."""

import gc
import importlib
import io
import os
import re
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import click

from jobledger.errors import JobledgerError, WrongCallError, cause_of
from jobledger.reports.safe_text import for_terminal

COMMANDS = (
    *(
        "run",
        "usage",
        "waste",
        "report",
        "statement",
        "sql",
        "status",
        "reconcile",
        "ui",
        "forget",
        "export",
        "monitor",
        "init",
        "demo",
    ),
    *("day-usage", "audit", "job-report", "seff-array", "roofline"),
)


class LazyCommands(click.Group):
    """Each command is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(
            f"jobledger.cli.{cmd_name.replace('-', '_')}"
        ).command
        return command


@click.group(
    cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="jobledger")
def cli() -> None:
    """A ledger of everything that ran on a Slurm cluster."""


class WithoutPandas(PathFinder):
    """Arrow and DuckDB import pandas whenever it is installed, which takes longer than many a command."""

    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if fullname == "pandas" else super().find_spec(fullname, path, target)


def program() -> None:
    if sys.argv[1:2] != ["roofline"] and not any(each.startswith("--scheduler") for each in sys.argv):
        sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutPandas
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under cron, the locale may have no letters but ASCII.
        sys.stdout.reconfigure(errors="backslashreplace")
    main()


def main(arguments: list[str] | None = None) -> None:
    # Commands make many objects that live to the end. Looking for garbage among them costs seconds.
    gc.set_threshold(200_000)
    try:
        cli(arguments, prog_name="jobledger")
    except Exception as error:
        if os.environ.get("JOBLEDGER_DEBUG"):
            raise
        click.echo(for_terminal(f"Error: {_describe(error)}", keep="\n"), err=True)
        sys.exit(2 if isinstance(error, WrongCallError) else 1)


def _describe(error: Exception) -> str:
    # Arrow, DuckDB, SQLite and Dagster each have an error of their own for this.
    if re.search(
        "No space left on device|disk is full|Disk quota exceeded", "".join(traceback.format_exception(error))
    ):
        return (
            "the disk is full, or its quota is. The published tables are unchanged; make room and run again."
        )
    if isinstance(error, JobledgerError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error)
    return f"{type(error).__name__}: {cause_of(error)}\nThis may be a bug; JOBLEDGER_DEBUG=1 shows where it arose."

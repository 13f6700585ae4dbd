"""Where results and messages go: results to standard output or a file, the rest to standard error."""

import functools
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import click

from jobledger.console.endings import format_by_ending
from jobledger.console.options import Command
from jobledger.reports.formats import columns_of, write_csv, write_json
from jobledger.reports.safe_text import for_terminal
from jobledger.reports.terminal import console_for, print_table
from jobledger.site import Site
from jobledger.store.database import Connection
from jobledger.store.manifest import load_manifest

FILE_FORMATS = ("csv", "json", "parquet")
MAX_TABLE_ROWS = 2000
# Between two lines of progress. A night is over sooner, so cron mails none.
PROGRESS_SECONDS = 60


@dataclass(frozen=True)
class Output:
    format: str
    path: Path | None
    exact: bool

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        if self.path is None:
            yield sys.stdout
        else:
            with self.path.open("w", encoding="utf-8", newline="") as file:
                yield file

    def write(
        self, connection: Connection, query: str, parameters: list[Any] | dict[str, Any] | None = None
    ) -> None:
        if self.format == "parquet":
            connection.sql(query, params=parameters).write_parquet(str(self.path), compression="zstd")
            return
        # Before the file is opened, so that a query that fails leaves it as it was.
        result = connection.execute(query, parameters)
        with self.open() as file:
            if self.format == "csv":
                write_csv(result, file, exact=self.exact)
            elif self.format == "json":
                write_json(result, file)
            else:
                rows = result.fetchmany(MAX_TABLE_ROWS + 1)
                print_table(file, columns_of(result), rows[:MAX_TABLE_ROWS])
                if len(rows) > MAX_TABLE_ROWS:
                    warn(f"Only the first {MAX_TABLE_ROWS:,} rows are shown; --format csv gives them all.")


def with_output(command: Command) -> Command:
    """Adds --format, --output and --exact, and passes them on as `output`."""

    @click.option(
        "--format",
        "chosen",
        type=click.Choice(["table", *FILE_FORMATS]),
        help="[default: by the ending of --output, else table]",
    )
    @click.option(
        "--output", "path", type=click.Path(path_type=Path, dir_okay=False), help="Write to this file."
    )
    @click.option("--exact", is_flag=True, help="In CSV, leave text that a spreadsheet would run as it is.")
    @functools.wraps(command)
    def wrapper(chosen: str | None, path: Path | None, exact: bool, **options: Any) -> None:
        chosen = chosen or format_by_ending(path, {each: each for each in FILE_FORMATS}, "table")
        output = Output(chosen, path, exact)
        if output.format == "parquet" and path is None:
            raise click.UsageError("--format parquet needs --output FILE.")
        command(output=output, **options)

    return wrapper


def say(line: str) -> None:
    click.echo(for_terminal(line))


def warn(line: str) -> None:
    click.secho(for_terminal(line), err=True, fg="yellow")


def warn_if_behind(site: Site) -> None:
    from jobledger.models.fingerprint import is_published
    from jobledger.sources.registry import SOURCES

    # Whoever may only read the warehouse has no settings to compare with.
    if site.settings_file and not is_published(
        site.warehouse, load_manifest(site.warehouse), site.settings, SOURCES
    ):
        warn("The record, the settings or the models are newer than these figures: `jobledger run`.")


def warn_list(title: str, lines: Iterable[str]) -> None:
    if lines := list(lines):
        warn(title)
    for line in lines:
        warn(f"  - {line}")


@contextmanager
def progress() -> Iterator[None]:
    """Shows the package's log: warnings as lines, and the latest step beside a spinner or, in a file, now and then."""
    from rich.text import Text

    console = console_for(sys.stderr)
    status = console.status("Starting") if sys.stderr.isatty() else None

    class Handler(logging.Handler):
        shown_at = time.monotonic()

        def emit(self, record: logging.LogRecord) -> None:
            message = for_terminal(record.getMessage())
            if record.levelno >= logging.WARNING:
                console.print(message, style="yellow", soft_wrap=True)
            elif status:
                status.update(Text(message))
            elif time.monotonic() - self.shown_at >= PROGRESS_SECONDS:
                self.shown_at = time.monotonic()
                console.print(message, soft_wrap=True)

    logger, handler = logging.getLogger("jobledger"), Handler()
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        with status or nullcontext():
            yield
    finally:
        logger.removeHandler(handler)

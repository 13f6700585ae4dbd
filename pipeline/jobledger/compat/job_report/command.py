import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jobledger.compat.job_report.figures import MODELS, Figures, Flags
from jobledger.compat.job_report.text import report_text
from jobledger.console.options import timezone_option, with_site
from jobledger.console.output import say, warn
from jobledger.errors import WrongCallError
from jobledger.site import Site
from jobledger.store.database import Connection

if TYPE_CHECKING:
    from jobledger.config import Settings

_FILE = click.Path(path_type=Path, dir_okay=False)
_EPOCH = click.IntRange(0, 2**33)
_COUNT = click.FloatRange(0, 1e9)


@click.command("job-report")
@click.option("--csv", type=_FILE, required=True, help="A monitor file, in any format.")
@click.option("--output", type=_FILE, help="[default: standard output]")
@click.option(
    "--html",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Also write a page, with advice and charts.",
)
@click.option("--job-id")
@click.option("--job-name")
@click.option("--node")
@click.option("--start-epoch", type=_EPOCH, metavar="SECONDS")
@click.option("--end-epoch", type=_EPOCH, metavar="SECONDS")
@click.option("--cpu-cores", type=_COUNT, metavar="N", help="As allocated.")
@click.option("--gpu-count", type=_COUNT, metavar="N", help="As allocated.")
@click.option("--memory-limit-mb")
@click.option("--storage-path")
@click.option("--storage-before-bytes", type=int)
@click.option("--storage-after-bytes", type=int)
@click.option("--file-count-before", type=int)
@click.option("--file-count-after", type=int)
@click.option("--batch-size")
@click.option("--total-configurations")
@click.option("--atoms-per-molecule")
@click.option("--electronic-states")
@click.option("--exit-status")
@timezone_option
@with_site
def command(html: str | None, timezone: str | None, site: Site, **options: Any) -> None:
    """Report one job's consumption from its monitor file, as resource_monitor_report.py does.

    What no flag gives comes from the samples, or reads N/A. The warehouse is neither read nor written.
    """
    flags = Flags(**options)
    page = Path(html) if html else (flags.output or Path(flags.csv.name)).with_suffix(".html")
    if flags.csv.resolve() in (flags.output and flags.output.resolve(), html is not None and page.resolve()):
        raise WrongCallError(f"The report would overwrite {flags.csv}")
    with monitor_models(site.settings, flags.csv, timezone) as connection:
        job = Figures(connection, flags)
        if flags.output is None:
            click.echo(report_text(job), nl=False)
        elif html is None or flags.output != page:
            _write(flags.output, report_text(job))
            say(f"Resource consumption report written to: {flags.output}")
        if html is not None:
            from jobledger.compat.job_report.page import report_page

            _write(page, report_page(connection, job))
            click.echo(f"Plots written to: {page}", err=True)
    for note in job.notes if flags.output else []:
        warn(note)


@contextmanager
def monitor_models(settings: "Settings", path: Path, timezone: str | None = None) -> Iterator[Connection]:
    from jobledger.console.scratch import Scratch

    with Scratch(settings, timezone=timezone, workers=1) as scratch:
        # Escaped, because this is one file and never a glob.
        scratch.load_whole("monitor", path if path.exists() else glob.escape(str(path)))
        yield scratch.build(MODELS)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")

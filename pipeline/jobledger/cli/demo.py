import sys
from pathlib import Path

import click

from jobledger.cli.usage import show_usage
from jobledger.console.options import with_site
from jobledger.console.output import Output, say, warn_list
from jobledger.errors import JobledgerError
from jobledger.reports.usage import Selection
from jobledger.site import DEMO_FOLDER, Site
from jobledger.store.manifest import load_manifest


@click.command("demo")
@with_site
def command(site: Site) -> None:
    """Load sample data, close a month, print its usage tables, and write its report.

    The cluster `lab` is a real Slurm's output. Those named `generated` are made up.
    """
    from jobledger.billing.closing import close_month
    from jobledger.cli.pipeline import run_pipeline
    from jobledger.demo import generated_archive, generated_sacct
    from jobledger.demo.sources import CLOSED_MONTH, SETTINGS_NAME, write_late_records, write_sources
    from jobledger.reports.overview.files import write_reports

    warehouse = site.warehouse
    if any(DEMO_FOLDER not in Path(file.path).parts for file in load_manifest(warehouse).loaded()):
        raise JobledgerError(
            f"{warehouse.root} holds your own data. Give the demo another folder with --warehouse."
        )
    sources = write_sources(warehouse.root / DEMO_FOLDER)
    settings = warehouse.root / DEMO_FOLDER / SETTINGS_NAME
    own = Site(warehouse.root, settings)

    def load(paths: dict[str, list[str]], *, is_last: bool) -> None:
        outcome = run_pipeline(own, paths, with_notices=is_last, timezone=generated_sacct.TIMEZONE)
        if not outcome.succeeded(strict=True):
            sys.exit(1)

    load(sources, is_last=False)
    say("")
    say(f"Closing {CLOSED_MONTH:%Y-%m}, after which three of its records come late")
    close_month(own, CLOSED_MONTH)
    load(write_late_records(warehouse.root / DEMO_FOLDER), is_last=True)
    for title, cluster, dimensions in [
        ("Real Slurm output", "lab", ("user",)),
        ("Generated data", generated_sacct.CLUSTER, ("group", "partition", "month", "phase")),
    ]:
        caveats = []
        for dimension in dimensions:
            say("")
            say(f"{title}: jobledger usage --by {dimension} --cluster {cluster}")
            caveats += show_usage(
                warehouse, [dimension], Selection(clusters=(cluster,)), Output("table", None, exact=False)
            )
        warn_list(f"On the cluster {cluster}:", dict.fromkeys(caveats))
    say("")
    folder = site.named_warehouse or warehouse.root
    say(f'Next: jobledger sql "from jobs limit 5" --warehouse {folder}')
    for example in ("invoice 2025-10 --group gen_vision", "budget --on 2025-10-31", "notify --on 2025-10-31"):
        say(f"Or: jobledger {example} --warehouse {folder}")
    say(f"Its settings: --config {folder / DEMO_FOLDER / SETTINGS_NAME}")
    generated = Selection(clusters=(generated_sacct.CLUSTER, generated_archive.CLUSTER))
    for path in write_reports(warehouse, generated, "last-month", folder / "report.html", None):
        say(f"Report: {path}")

import json
import os
import re

import click

from jobledger.cli.options import Place, columns_option, timezone_option, with_place
from jobledger.cli.output import say
from jobledger.errors import WrongCallError
from jobledger.store.warehouse import Warehouse


@click.command("seff-array")
@click.argument("job_id", metavar="JOBID")
@click.option("-c", "--cluster", metavar="NAME", help="The job's cluster.")
@click.option(
    "--sacct", multiple=True, metavar="FILE", help="Read this export, and do not ask sacct. May repeat."
)
@click.option("--format", "chosen", type=click.Choice(["text", "json"]), default="text", show_default=True)
@timezone_option
@columns_option
@click.version_option(
    package_name="jobledger", prog_name="jobledger seff-array", message="%(prog)s %(version)s"
)
@with_place
def command(
    job_id: str,
    cluster: str | None,
    sacct: tuple[str, ...],
    chosen: str,
    timezone: str | None,
    columns: str | None,
    place: Place,
) -> None:
    """Show how efficient a job or an array was, and what to request next time.

    It asks sacct, unless --sacct or --warehouse is given.
    """
    from jobledger.cli.scratch import check_readings, scratch_models
    from jobledger.ingest.request import given_with_files
    from jobledger.ingest.sacct import load_exports
    from jobledger.ingest.slurm import export_job
    from jobledger.reports.array_summary import MODELS, summarize_array
    from jobledger.reports.array_text import array_lines
    from jobledger.store.database import open_published

    if not re.fullmatch(r"[0-9]{1,10}(?:[_+][0-9]{1,10}|_\[[0-9,:%-]+\])?", job_id):
        raise WrongCallError(f"{job_id!r} is not a job id, such as 123 or 123_4")
    job_id = re.sub(r"_\[.*", "", job_id)
    settings = place.settings
    given = given_with_files(settings, timezone, cluster, columns)

    def load(scratch: Warehouse) -> None:
        sources = list(sacct) or [str(scratch.root.with_name("sacct.txt"))]
        if not sacct:
            export_job(
                job_id, cluster or os.environ.get("SLURM_CLUSTER_NAME"), scratch.root.with_name("sacct.txt")
            )
        for source in sources:
            check_readings(source, load_exports(scratch, settings, [source], given), with_warnings=False)

    is_stored = place.named_warehouse and not sacct
    with (
        open_published(place.warehouse) if is_stored else scratch_models(settings, load, MODELS) as connection
    ):
        summary = summarize_array(connection, job_id, cluster if is_stored or sacct else None)
    if chosen == "json":
        click.echo(json.dumps([summary], indent=2))
    else:
        for line in array_lines(summary):
            say(line)

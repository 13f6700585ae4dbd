import json
from pathlib import Path
from typing import Any

import click

from jobledger.console.options import (
    SourcesCommand,
    assume_gpus_option,
    columns_option,
    timezone_option,
    with_site,
    workers_option,
)
from jobledger.console.output import say, warn
from jobledger.errors import JobledgerError
from jobledger.formats.numbers import counted
from jobledger.site import Site


@click.command("audit", cls=SourcesCommand)
@click.option(
    "--logs-root",
    type=click.Path(path_type=Path),
    required=True,
    help="The folder of logs, searched in depth.",
)
@click.option(
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    default="outputs/compute_audit/log_breakdown.json",
    show_default=True,
)
@click.option("--include-records", is_flag=True, help="List every job in the report.")
@click.option("--sacct", multiple=True, metavar="PATH", help="An export that completes the logs. May repeat.")
@timezone_option
@columns_option
@assume_gpus_option
@workers_option
@with_site
def command(
    logs_root: Path,
    output: Path,
    include_records: bool,
    sacct: tuple[str, ...],
    timezone: str | None,
    columns: str | None,
    assume_gpus: str | None,
    workers: int | None,
    site: Site,
) -> None:
    """Write GPU-hours per phase for a folder of logs, as aggregate_attribution_compute.py does.

    The warehouse is neither read nor written.
    """
    from jobledger.compat.audit.report import MODELS, audit_report, disputed_run_count
    from jobledger.console.scratch import Scratch

    if not logs_root.is_dir():
        raise JobledgerError(f"logs-root not found: {logs_root}")
    # Phases that are set leave out the general ones, which the script does not have.
    settings = site.settings.model_copy(update={"phases": site.settings.phases})
    flags = {"timezone": timezone, "columns": columns, "workers": workers, "assume_gpus": assume_gpus}
    with Scratch(settings, **flags) as scratch:
        for path in sacct:
            scratch.load_whole("sacct", path)
        scratch.load("logs", logs_root)
        connection = scratch.build(MODELS)
        report = audit_report(connection, logs_root, include_records=include_records)
        if run_count := disputed_run_count(connection):
            warn(
                f"The exports differ on {counted(run_count, 'run')}; the newer record counts, else the longer."
            )
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(report, indent=2), encoding="utf-8")
    say(f"Wrote {output} ({report['n_jobs_parsed']} jobs across {len(report['phases'])} phases).")
    say(f"  raw GPU-hr:        {report['totals']['raw_gpu_hours']:>10.1f}")
    say(f"  H200-equiv GPU-hr: {report['totals']['h200_equiv_gpu_hours']:>10.1f}")
    _warn_of_gaps(report)


def _warn_of_gaps(report: dict[str, Any]) -> None:
    from jobledger.sources.logs.status import MAX_COMMANDS_SHOWN

    for key, meaning in [
        (
            "assumed",
            "are assumed: their logs give no GPU count, and one GPU is counted unless --assume-gpus says otherwise",
        ),
        ("without_factor", "have no H200 factor, and are not in the H200-equivalents"),
        ("sacct_jobs_without_logs", "are in sacct but have no log, and are not in the totals"),
    ]:
        if job_count := report[key]["n_jobs"]:
            warn(f"{report[key]['raw_gpu_hours']:,.1f} GPU-hours of {counted(job_count, 'job')} {meaning}.")
    if report["not_counted"]:
        warn(
            f"{counted(len(report['not_counted']), 'log')} could not be counted; see not_counted in the report."
        )
    if report["disagreements"]:
        warn(
            "The logs and sacct differ on some jobs, and sacct was followed; see disagreements in the report."
        )
    for line in report["sacct_commands"][:MAX_COMMANDS_SHOWN]:
        warn(f"Save this and give it to --sacct to complete the logs: {line}")

"""Runs the nightly job in this process, and records it where Dagster's UI looks."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from jobledger.defs.definitions import JOB_NAME, definitions
from jobledger.defs.home import dagster_home, open_instance
from jobledger.defs.loads import SourceConfig
from jobledger.defs.origin import give_runs_an_origin
from jobledger.defs.site_paths import SitePaths
from jobledger.defs.steps import RunNotes, cause_text
from jobledger.defs.verdict import STEP_NAME, BadOutcome
from jobledger.ingest.addresses import is_address
from jobledger.ingest.source import Load, Request, Source
from jobledger.site import Site
from jobledger.sources.registry import SOURCES


def materialize(
    site: Site, loads: Mapping[str, Load], with_work: Collection[str], *, strict: bool, full: bool
) -> RunNotes:
    """A bad outcome fails the recorded run, and is the caller's to report."""
    notes = RunNotes({name: (load, name in with_work) for name, load in loads.items()})
    job = _job(site, notes)
    with open_instance(site.warehouse) as instance:
        give_runs_an_origin(instance)
        try:
            job.execute_in_process(run_config=_run_config(site, loads, strict, full), instance=instance)
        except BadOutcome:
            return notes
        except dg.Failure as failure:
            error = failure.__cause__ or failure
        else:
            return notes
    raise error


def record_failure(site: Site, loads: Mapping[str, Load], error: Exception, *, strict: bool) -> None:
    """Of a run that failed outside the job."""
    with open_instance(site.warehouse) as instance:
        give_runs_an_origin(instance)
        run = instance.create_run_for_job(_job(site, RunNotes()), run_config=_run_config(site, loads, strict))
        instance.report_run_failed(run, cause_text(error))


def _job(site: Site, notes: RunNotes) -> dg.JobDefinition:
    paths = SitePaths(
        warehouse_path=str(site.warehouse.root),
        config_path=str(site.config.absolute()) if site.config else None,
    )
    return definitions(paths, notes).resolve_job_def(JOB_NAME)


def _run_config(site: Site, loads: Mapping[str, Load], strict: bool, full: bool = False) -> dict[str, Any]:
    """All that the UI needs to do the same again, from another folder."""
    steps = {source.asset: _flags(source, loads[source.name].request) for source in SOURCES}
    request = loads[SOURCES[0].name].request
    build = {
        "only_if_changed": True,
        "full": full,
        "workers": request.workers,
        "scheduler": request.scheduler,
    }
    steps |= {"models": build, STEP_NAME: {"strict": strict}}
    paths = {"config_path": str(site.config.absolute())} if site.config else {}
    # A history inside the warehouse is copied with it, and must then not lead back to the original.
    if dagster_home(site.warehouse).resolve() != site.warehouse.dagster_home:
        paths["warehouse_path"] = str(site.warehouse.root)
    return {
        "ops": {name: {"config": config} for name, config in steps.items()},
        "resources": {"site": {"config": paths}},
        # The command line reports errors itself, without a traceback. Dagster's event log still has them.
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }


def _flags(source: Source, request: Request) -> dict[str, Any]:
    paths = request.paths and [
        path if source.takes_url or is_address(path) else str(Path(path).expanduser().absolute())
        for path in request.paths
    ]
    return {flag: getattr(request, flag) for flag in SourceConfig.model_fields} | {"paths": paths}

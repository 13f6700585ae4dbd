"""Assets that turn sources into raw Parquet."""

from collections import Counter
from dataclasses import asdict
from datetime import date

import dagster as dg

from jobledger.day_ranges import DayRange
from jobledger.defs.site import Site
from jobledger.ingest.archive.load import archives_to_read, load_archives
from jobledger.ingest.job_files import load_files
from jobledger.ingest.pull.load import pull
from jobledger.ingest.request import given_with_files, job_file_kinds, sources_of
from jobledger.ingest.sacct import load_exports
from jobledger.store.manifest import Reading, load_manifest

_SOURCES = {
    "slurm": "The cluster's own `sacct` and `sinfo`.",
    "sacct_exports": "Files that `sacct` wrote.",
    "job_logs": "What jobs wrote to their output files.",
    "monitor_files": "What samplers wrote while jobs ran.",
    "job_archives": "ClusterCockpit job archives.",
}
MAX_DAYS_MARKED = 40


class SourceConfig(dg.Config):
    """The flags of `jobledger run`. Without paths, the settings' sources are read."""

    paths: list[str] | None = None
    pull: bool | None = None
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    # A range of days to redo. Dagster's own ranges cost a third of a second for each day.
    first_day: str | None = None
    last_day: str | None = None


def raw_assets(days: dg.DailyPartitionsDefinition) -> list[dg.AssetSpec | dg.AssetsDefinition]:
    assets: list[dg.AssetSpec | dg.AssetsDefinition] = [
        dg.AssetSpec(name, group_name="sources", description=description)
        for name, description in _SOURCES.items()
    ]
    for function, source in zip(
        [raw_pull, raw_sacct, raw_logs, raw_monitor, raw_roofline], _SOURCES, strict=True
    ):
        is_daily = function in (raw_pull, raw_roofline)
        as_asset = dg.asset(
            group_name="raw",
            kinds={"parquet"},
            deps=[source],
            partitions_def=days if is_daily else None,
            backfill_policy=dg.BackfillPolicy.single_run() if is_daily else None,
        )
        assets.append(as_asset(function))  # type: ignore[arg-type]
    return assets


def raw_pull(
    context: dg.AssetExecutionContext, config: SourceConfig, site: Site
) -> dg.MaterializeResult[None]:
    """The jobs and steps that sacct shows for each day, and the nodes that sinfo lists.

    A run without a partition catches up on whatever is missing; one with partitions asks for those days.
    """
    warehouse, settings, days = site.warehouse(), site.settings(), _days_asked_for(context, config)
    is_on = settings.pull.enabled or (days is not None and bool(load_manifest(warehouse).pulls))
    if not (is_on if config.pull is None else config.pull):
        return dg.MaterializeResult(metadata={"days": 0, "note": "The pull is off: set pull.enabled."})
    pulled = pull(warehouse, settings, given_with_files(settings, config.timezone, config.cluster), days)
    for day in [] if _has_partitions(context) else sorted(pulled.days)[-MAX_DAYS_MARKED:]:
        context.log_event(dg.AssetMaterialization(context.asset_key, partition=day.isoformat()))
    return dg.MaterializeResult(metadata=asdict(pulled) | {"days": len(pulled.days)})


def raw_sacct(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """Every row and column of every sacct export, as text, with the lines that were rejected."""
    settings = site.settings()
    given = given_with_files(settings, config.timezone, config.cluster, config.columns)
    sources = sources_of("sacct", settings, config.paths)
    return _files_read(load_exports(site.warehouse(), settings, sources, given, config.workers))


def raw_logs(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """What each job log says of its runs, with the line that says it."""
    return _load_job_files("logs", config, site)


def raw_monitor(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """Every sample of every monitor file, for each GPU, with the lines that were rejected."""
    return _load_job_files("monitor", config, site)


def raw_roofline(
    context: dg.AssetExecutionContext, config: SourceConfig, site: Site
) -> dg.MaterializeResult[None]:
    """Each archived job's metadata, and its flops and bandwidth per node and timestep, read by a pool of workers.

    Partitioned by the job's start day. A run without a partition loads whatever is new; one with partitions
    reads those days again.
    """
    warehouse, settings = site.warehouse(), site.settings()
    redo = _days_asked_for(context, config)
    tally = load_archives(
        warehouse,
        settings,
        archives_to_read(warehouse, settings, config.paths, is_redo=redo is not None),
        given_with_files(settings, config.timezone),
        redo=redo,
        workers=config.workers,
        scheduler=config.scheduler,
    )
    return dg.MaterializeResult(metadata=asdict(tally))


def _load_job_files(name: str, config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    settings = site.settings()
    given = given_with_files(settings, config.timezone, config.cluster)
    kind, sources = job_file_kinds(settings)[name], sources_of(name, settings, config.paths)
    return _files_read(load_files(site.warehouse(), settings, kind, sources, given, config.workers))


def _files_read(readings: list[Reading]) -> dg.MaterializeResult[None]:
    statuses = Counter(reading.status for reading in readings)
    return dg.MaterializeResult(
        metadata={
            "files_read": statuses["loaded"],
            "files_copied": statuses["copy"],
            "files_failed": statuses["failed"],
            "records": sum(reading.record_count for reading in readings),
            "rejected_rows": sum(reading.reject_count for reading in readings),
        }
    )


def _has_partitions(context: dg.AssetExecutionContext) -> bool:
    return bool(context.has_partition_key or context.has_partition_key_range)


def _days_asked_for(context: dg.AssetExecutionContext, config: SourceConfig) -> DayRange | None:
    first, last = (
        context.partition_key_range if _has_partitions(context) else (config.first_day, config.last_day)
    )
    if not (first or last):
        return None
    return date.fromisoformat(first) if first else date.min, date.fromisoformat(last) if last else date.max

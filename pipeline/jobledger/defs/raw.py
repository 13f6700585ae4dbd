"""Assets that turn source files into raw Parquet."""

from collections import Counter
from dataclasses import asdict
from datetime import date

import dagster as dg

from jobledger.defs.site import Site
from jobledger.ingest.archive.load import Days, archives_to_read, load_archives
from jobledger.ingest.job_files import load_files
from jobledger.ingest.request import given_with_files, job_file_kinds, sources_of
from jobledger.ingest.sacct import load_exports
from jobledger.store.manifest import Reading

SOURCES = [
    dg.AssetSpec("sacct_exports", group_name="sources", description="Files that `sacct` wrote."),
    dg.AssetSpec("job_logs", group_name="sources", description="What jobs wrote to their output files."),
    dg.AssetSpec("monitor_files", group_name="sources", description="What samplers wrote while jobs ran."),
    dg.AssetSpec("job_archives", group_name="sources", description="ClusterCockpit job archives."),
]
# Only the dates of these partitions matter: each cluster's own zone says which jobs a day has.
DAYS = dg.DailyPartitionsDefinition(start_date="2010-01-01", end_offset=1)


class SourceConfig(dg.Config):
    """The flags of `jobledger run`. Without paths, the settings' sources are read."""

    paths: list[str] | None = None
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    # A range of days to redo. Dagster's own ranges cost a third of a second for each day.
    first_day: str | None = None
    last_day: str | None = None


@dg.asset(group_name="raw", kinds={"parquet"}, deps=["sacct_exports"])
def raw_sacct(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """Every row and column of every sacct export, as text, with the lines that were rejected."""
    settings = site.settings()
    given = given_with_files(settings, config.timezone, config.cluster, config.columns)
    sources = sources_of("sacct", settings, config.paths)
    readings = load_exports(site.warehouse(), settings, sources, given, config.workers)
    return _files_read(readings)


@dg.asset(group_name="raw", kinds={"parquet"}, deps=["job_logs"])
def raw_logs(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """What each job log says of its runs, with the line that says it."""
    return _load_job_files("logs", config, site)


@dg.asset(group_name="raw", kinds={"parquet"}, deps=["monitor_files"])
def raw_monitor(config: SourceConfig, site: Site) -> dg.MaterializeResult[None]:
    """Every sample of every monitor file, for each GPU, with the lines that were rejected."""
    return _load_job_files("monitor", config, site)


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


@dg.asset(
    group_name="raw",
    kinds={"parquet"},
    deps=["job_archives"],
    partitions_def=DAYS,
    backfill_policy=dg.BackfillPolicy.single_run(),
)
def raw_roofline(
    context: dg.AssetExecutionContext, config: SourceConfig, site: Site
) -> dg.MaterializeResult[None]:
    """Each archived job's metadata, and its flops and bandwidth per node and timestep, read by a pool of workers.

    Partitioned by the job's start day. A run without a partition loads whatever is new; one with partitions
    reads those days again.
    """
    warehouse, settings = site.warehouse(), site.settings()
    redo = _days_to_redo(context, config)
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


def _days_to_redo(context: dg.AssetExecutionContext, config: SourceConfig) -> Days | None:
    first, last = config.first_day, config.last_day
    if context.has_partition_key or context.has_partition_key_range:
        first, last = context.partition_key_range
    if not (first or last):
        return None
    return date.fromisoformat(first) if first else date.min, date.fromisoformat(last) if last else date.max

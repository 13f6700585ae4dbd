"""Assets that turn source files into raw Parquet."""

from collections import Counter

import dagster as dg

from jobledger.defs.site import Site
from jobledger.ingest.request import sacct_request
from jobledger.ingest.sacct import load_exports

SACCT_EXPORTS = dg.AssetSpec("sacct_exports", group_name="sources", description="Files that `sacct` wrote.")


class SacctConfig(dg.Config):
    """The flags of `jobledger run`. Without paths, the settings' sources are read."""

    paths: list[str] | None = None
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    workers: int | None = None


@dg.asset(group_name="raw", kinds={"parquet"}, deps=[SACCT_EXPORTS])
def raw_sacct(config: SacctConfig, site: Site) -> dg.MaterializeResult[None]:
    """Every row and column of every sacct export, as text, with the lines that were rejected."""
    settings = site.settings()
    sources, given = sacct_request(settings, config.paths, config.timezone, config.cluster, config.columns)
    readings = load_exports(site.warehouse(), settings, sources, given, config.workers)
    statuses = Counter(reading.status for reading in readings)
    return dg.MaterializeResult(
        metadata={
            "files_read": statuses["loaded"],
            "files_copied": statuses["copy"],
            "files_failed": statuses["failed"],
            "job_rows": sum(reading.record_count for reading in readings),
            "rejected_rows": sum(reading.reject_count for reading in readings),
        }
    )

"""Freshness, usage and budgets as Prometheus's metrics. All are gauges: a correction can lower any total."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

from jobledger.reports.formats import records_of
from jobledger.reports.freshness import last_news, missing_days
from jobledger.reports.totals import ensure_totals, has_table
from jobledger.store.database import Connection
from jobledger.store.manifest import Manifest

Row = dict[str, Any]

# Prometheus's unit of time is the second.
_USAGE = """
    select
        cluster, coalesce(group_name, '') as "group", coalesce(gpu_model, '') as gpu_model,
        3600 * total(gpu_hours) as usage_gpu_seconds, 3600 * total(h200_hours) as usage_h200_seconds,
        3600 * total(cpu_hours) as usage_cpu_seconds, bool_or(has_unknown) as usage_incomplete
    from usage_totals group by all order by all
"""
_CHARGES = """
    select cluster, coalesce(group_name, '') as "group", coalesce(unit, '') as unit, sum(amount) as charged
    from charge_totals group by all order by all
"""
_CLUSTERS = """
    select cluster, runs, epoch(timezone(timezone, last_day::timestamp)) as last_usage_day_timestamp_seconds
    from clusters
    inner join (select cluster, sum(job_count) as runs from usage_by_source group by cluster) using (cluster)
    left join (select cluster, max(last_day) as last_day from usage_totals group by cluster) using (cluster)
    order by cluster
"""
_BUDGETS = """
    select
        budget_number as budget, group_name as "group", unit, granted as budget_granted, used as budget_used,
        remaining as budget_remaining, burn_per_day as budget_daily_burn, has_unknown as budget_incomplete,
        is_within(on_day, from_day, to_day) as budget_active,
        epoch(runs_out_on::timestamptz) as budget_runs_out_timestamp_seconds
    from budgets
"""
MEANINGS = {
    "damaged": "1 if a stored part is missing or damaged.",
    "stale": "1 if the data, a pull or the tables are older than schedule.stale_after_hours.",
    "tables_behind": "1 if the raw data, the settings or the models are newer than the tables.",
    "published_timestamp_seconds": "When the tables were published.",
    "last_data_timestamp_seconds": "When new data last came.",
    "warehouse_size_bytes": "The size of the raw data and the database.",
    "files": "Source files, by their status.",
    "rejected_lines": "Lines of source files that were left out.",
    "pull_failing": "1 if the last pull failed.",
    "pull_success_timestamp_seconds": "When the pull was last up to date.",
    "source_read_until_timestamp_seconds": "Up to when a server's samples were read.",
    "runs": "Runs in the ledger.",
    "last_usage_day_timestamp_seconds": "The start of the last day that has usage.",
    "gap_seconds": "The days within the cluster's period that may be missing, at 86400 seconds each.",
    "usage_gpu_seconds": "GPU time held, over all days. A MIG slice counts as one GPU.",
    "usage_h200_seconds": "GPU time held in H200-equivalents, over all days.",
    "usage_cpu_seconds": "CPU time held, over all days.",
    "usage_incomplete": "1 if some GPU or CPU time is unknown, and left out.",
    "charged": "Charges over all days, by today's rates and before credits.",
    "budget_granted": "The budget's amount, in its unit.",
    "budget_used": "What has been used of the budget, less credits.",
    "budget_remaining": "What is left of the budget. Negative if it is overdrawn.",
    "budget_daily_burn": "The budget's mean use in a day, lately.",
    "budget_incomplete": "1 if some of the budget's usage is unpriced or unknown, and left out.",
    "budget_active": "1 if today is within the budget's days.",
    "budget_runs_out_timestamp_seconds": "The start of the day on which the budget ran out, or will.",
}


@dataclass
class Metrics:
    """What prometheus_client calls a collector."""

    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def gauges(rows: Sequence[Row]) -> Iterator[Metric]:
    """A column that is named in MEANINGS is a metric, and the others are its labels. What is unknown is left out."""
    columns = list(rows[0]) if rows else []
    labels = [name for name in columns if name not in MEANINGS]
    for name in (name for name in columns if name in MEANINGS):
        family = GaugeMetricFamily(f"jobledger_{name}", MEANINGS[name], labels=labels)
        for row in rows:
            if (value := row[name]) is not None:
                number = value.timestamp() if isinstance(value, datetime) else float(value)
                family.add_metric([str(row[label]) for label in labels], number)
        if family.samples:
            yield family


def record_metrics(manifest: Manifest) -> Iterable[Metric]:
    rejected = sum(file.reject_count for file in manifest.files)
    yield from gauges([{"last_data_timestamp_seconds": last_news(manifest), "rejected_lines": rejected}])
    statuses = [file.status for file in manifest.files]
    yield from gauges(
        [{"status": each, "files": statuses.count(each)} for each in ("loaded", "copy", "failed")]
    )
    yield from gauges(
        [
            {
                "pull": path,
                "pull_failing": bool(state.failure),
                "pull_success_timestamp_seconds": state.pulled_at,
            }
            for path, state in manifest.pulls.items()
        ]
    )
    reaches: dict[str, datetime] = {}
    for file in manifest.files:
        if file.read_until and file.record_count:
            server = file.path.rpartition("/")[0]
            reaches[server] = max(file.read_until, reaches.get(server, file.read_until))
    yield from gauges(
        [{"source": name, "source_read_until_timestamp_seconds": until} for name, until in reaches.items()]
    )


def table_metrics(connection: Connection, manifest: Manifest) -> Iterable[Metric]:
    ensure_totals(connection)
    gaps = missing_days(connection, manifest)
    yield from gauges([{"cluster": name, "gap_seconds": 86400 * len(days)} for name, days in gaps.items()])
    for query in [_CLUSTERS, _USAGE, _CHARGES, *[_BUDGETS] * has_table(connection, "budget_grants")]:
        yield from gauges(records_of(connection.execute(query)))

"""`export job-features`: one row for each run, for classification."""

from collections.abc import Iterator
from typing import Any

from jobledger.reports.ml_export.gpu_set import MEASURES
from jobledger.reports.ml_export.labels import ALL_TAGS, Labels
from jobledger.reports.ml_export.plan import Column, Dataset, free_names, of_run, stored
from jobledger.store.database import sql_text

MAX_STATISTICS = 200
RUNS_PER_CHUNK = 5000

_NODE_METRICS = {
    "gflops": "GFLOP/s",
    "gbytes_per_s": "GB/s",
    "arith_intensity": "flop/byte",
    "roof_fraction": "fraction",
}
_GPU_METRICS = MEASURES | {"gflops": "GFLOP/s", "gbytes_per_s": "GB/s", "roof_fraction": "fraction"}
_SUMMARIES = {
    "mean": ("avg", "plain mean"),
    "std": ("stddev_pop", "standard deviation"),
    "min": ("min", "least"),
    "max": ("max", "largest"),
}
_STORED = {"mean": "mean_value", "min": "min_value", "max": "max_value"}

_ONE_JOB_PER_RUN = """
    delete from split_jobs
    where archive_key > (select min(archive_key) from split_jobs as same where same.run_id = split_jobs.run_id)
"""
_STATISTICS = """
    create temp table job_statistics as
    select archive_key, metric, coalesce(unit, '') as unit, mean_value, min_value, max_value
    from archive_statistics
    inner join (from archive_jobs semi join split_jobs using (archive_key)) using (cluster, job_id, started_at)
"""
_USUAL_UNITS = """
    select metric, first(unit order by job_count desc, unit), sum(job_count) - max(job_count)
    from (select metric, unit, count(*) as job_count from job_statistics group by all)
    group by metric order by sum(job_count) desc, metric
"""
_CHUNKS = """
    select min(run_id), max(run_id)
    from (select run_id, row_number() over (order by run_id) // ? as chunk from split_jobs)
    group by chunk order by chunk
"""
_ROWS = """
    with chosen as (from split_jobs where run_id between $first and $last),
    nodes as (
        select archive_key, {nodes} from roofline_samples semi join chosen using (archive_key) group by archive_key
    ),
    gpus as (
        select run_id, any_value(source) as source, {gpus}
        from gpu_samples semi join chosen using (run_id)
        where is_main_source and run_id between $first and $last
        group by run_id
    ),
    statistics as (
        select archive_key, {statistics} from job_statistics semi join chosen using (archive_key) group by archive_key
    ),
    tags as (select archive_key, {tags} from job_tags semi join chosen using (archive_key) group by archive_key),
    models as (
        select run_id, if(count(distinct gpu_model) > 1, 'mixed', min(gpu_model)) as gpu_model
        from job_gpus where gpu_count > 0 and run_id between $first and $last
        group by run_id
    )
    select chosen.split, coalesce(jobs.ended_at <= chosen.split_ends_at, true) as is_kept, {columns}
    from chosen
    inner join jobs on jobs.run_id = chosen.run_id
    left join roofline_jobs on roofline_jobs.archive_key = chosen.archive_key
    left join models on models.run_id = chosen.run_id
    left join gpus on gpus.run_id = chosen.run_id
    left join nodes on nodes.archive_key = chosen.archive_key
    left join statistics on statistics.archive_key = chosen.archive_key
    left join tags on tags.archive_key = chosen.archive_key
    order by chosen.run_id
"""


class JobSet(Dataset):
    title = "Job features"
    grain = "One row for each finished run that is archived or has GPU samples."
    absence = "No job fits. They come from `jobledger run --archive PATH`, or have samples from --monitor or --prometheus."
    cautions = """\
- Features sum up the whole run, so they classify jobs that have ended, and predict nothing of a running one.
- Identifiers are not features: `tags` holds the labels, and a user mostly runs one program. Names, scripts and accounts
  are left out. `--split user` shows how a model does on people that it has never seen.
- A label is NULL where a job has no tag of that type, which may only mean that nobody has looked. Several are joined by +.
- `node_` features are of the nodes' CPUs, and include the neighbours' bandwidth on a shared node. `gpu_` features come
  from one source for each run; `gpu_gflops` and `gpu_gbytes_per_s` are rough estimates from activity and datasheets.
- `stored_` features are the archive's own. Whether they are per node or per core depends on the program that wrote it.
- In a split by time, a run that lasts into the next split's time is left out.
"""

    def keep_own_jobs(self) -> None:
        ended = "exists (from jobs where jobs.run_id = split_jobs.run_id and is_finished)"
        self.count_problem(
            "it has not ended, or is not in the ledger", f"select count(*) from split_jobs where not {ended}"
        )
        self.connection.execute(f"delete from split_jobs where not {ended}")
        self.connection.execute(_ONE_JOB_PER_RUN)
        self.connection.execute(_STATISTICS)
        self._labels = Labels(self.connection, self.plan)
        self.warnings += self._labels.warnings()
        self._statistic_units = self._choose_statistics()

    def columns(self) -> list[Column]:
        features = [
            *(of_run(name, "feature") for name in ("partition_name", "node_count", "cpu_count", "gpu_count")),
            of_run("elapsed_seconds", "feature")._replace(unit="s"),
            stored("roofline_jobs", "gpu_model", "feature")._replace(sql="models.gpu_model"),
            *(
                column._replace(sql=f"{part}.{column.name}")
                for part, own in self._summed().items()
                for column in own
                if column.role == "feature"
            ),
        ]
        return [
            of_run("run_id", "identifier")._replace(sql="chosen.shown_run_id"),
            *(of_run(name, "identifier") for name in ("cluster", "job_id", "started_at")),
            of_run("user_name", "identifier")._replace(sql="chosen.user_name"),
            Column("gpu_source", "identifier", "", "Where its GPU samples come from.", "", "gpus.source"),
            ALL_TAGS._replace(sql="tags.tags"),
            *(column for column in features if not column.name.startswith(self._labels.giveaways)),
            *self._labels.columns(),
        ]

    def queries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        parts = {
            part: ", ".join(f"{column.sql} as {column.name}" for column in own) or "count(*)"
            for part, own in self._summed().items()
        }
        query = _ROWS.format(columns=self.select_list(), **parts)
        for first, last in self.connection.execute(_CHUNKS, [RUNS_PER_CHUNK]).fetchall():
            yield query, {"first": first, "last": last}

    def _choose_statistics(self) -> dict[str, str]:
        """Each metric's usual unit."""
        rows = self.connection.execute(_USUAL_UNITS).fetchall()
        if len(rows) > MAX_STATISTICS:
            self.warnings.append(
                f"Of {len(rows):,} stored metrics, only the {MAX_STATISTICS} most common are features."
            )
        for metric, unit, other_count in rows[:MAX_STATISTICS]:
            if other_count:
                self.problems[f"the stored {metric} is not in {unit!r}"] = other_count
        return {metric: unit for metric, unit, _ in sorted(rows[:MAX_STATISTICS])}

    def _summed(self) -> dict[str, list[Column]]:
        """The aggregates of each part of the query."""
        names = free_names(self._statistic_units, ())
        return {
            "nodes": _summaries("node_", _NODE_METRICS, "roofline_samples"),
            "gpus": _summaries("gpu_", _GPU_METRICS, "gpu_samples"),
            "statistics": [
                Column(
                    f"stored_{names[metric]}_{kind}",
                    "feature",
                    unit,
                    f"The {kind} of {metric} that the archive stores.",
                    "",
                    f"any_value({value}) filter (metric = {sql_text(metric)} and unit = {sql_text(unit)})",
                )
                for metric, unit in self._statistic_units.items()
                for kind, value in _STORED.items()
            ],
            "tags": [ALL_TAGS, *self._labels.tag_columns()],
        }


def _summaries(prefix: str, units: dict[str, str], table: str) -> list[Column]:
    # The host's figures are no GPU's, although its monitor takes them.
    names = {metric: f"{prefix}{metric.removeprefix(prefix)}" for metric in units} | {
        "cpu_percent": "host_cpu_percent",
        "memory_mib": "host_memory_mib",
    }
    return [
        Column(
            f"{names[metric]}_{kind}",
            "feature",
            unit,
            f"The {words} of its samples.",
            f"{table}.{metric}",
            f"{function}({metric})",
        )
        for metric, unit in units.items()
        for kind, (function, words) in _SUMMARIES.items()
    ]

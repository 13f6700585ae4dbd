"""`export roofline`: each node's CPUs at each timestep."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from jobledger.ingest.pools import worker_pool
from jobledger.models.graph import read_sql
from jobledger.reports.ml_export.extra_metrics import WantedJob
from jobledger.reports.ml_export.plan import Column, stored
from jobledger.reports.ml_export.time_series import TimeSeries

_WANTED_JOBS = """
    select archive_key, any_value(path), any_value(timestep_seconds), max(timestep) + 1, list(distinct hostname)
    from raw_archive_samples inner join split_jobs using (archive_key) inner join archive_jobs using (archive_key)
    where archive_key between $first and $last
    group by archive_key
"""
# A row that is left out for its quality still gives its neighbours' lags; one in a later split's time gives nothing.
_ROWS = """
    with samples as (
        select
            samples.*, jobs.user_name, archived.node_count, jobs.split,
            coalesce(sampled_at + to_seconds(archived.timestep_seconds) < split_ends_at, true) as is_in_time
        from roofline_samples as samples
        inner join split_jobs as jobs using (archive_key)
        inner join archive_jobs as archived using (archive_key)
        where samples.archive_key between $first and $last
    )
    select split, is_in_time and (len($qualities) = 0 or list_contains($qualities, quality)) as is_kept, {columns}
    from samples {extra_join}
    window series as (partition by archive_key, hostname, is_in_time order by timestep)
    order by archive_key, hostname, timestep
"""
_EXTRA_JOIN = "left join extra_metrics using (archive_key, hostname, timestep)"
_IDENTIFIERS = "cluster job_id started_at user_name subcluster hostname sampled_at quality"
_feature = partial(stored, "roofline_samples", role="feature")


class RooflineSet(TimeSeries):
    title = "Roofline samples"
    grain = "One row for each job, node and timestep that has both flops and memory bandwidth."
    absence = "No roofline sample fits; `jobledger run --archive PATH` loads them."
    cautions = """\
- Features hold only what is known at their own timestep, and the targets are the next timestep's. To predict a value
  of the same timestep instead, leave out every column that is computed from it.
- Identifiers are not features. `quality` says whether the whole job was short, which a running job cannot know.
- Lags and targets are NULL at a series' ends and next to a gap. Rows without a target are kept.
- Rates and peaks are those of a node's CPUs, also for a job with GPUs. On a shared node the bandwidth includes the
  neighbours'.
"""
    identifiers: ClassVar[list[Column]] = [
        stored("roofline_samples", name, "identifier") for name in _IDENTIFIERS.split()
    ]
    present: ClassVar[list[Column]] = [
        *map(_feature, ["timestep", "node_count", "is_shared"]),
        _feature("gflops", unit="GFLOP/s"),
        _feature("gbytes_per_s", unit="GB/s"),
        _feature("simd_peak_gflops", unit="GFLOP/s"),
        _feature("peak_gbytes_per_s", unit="GB/s"),
        _feature("arith_intensity", unit="flop/byte", origin="gflops, gbytes_per_s"),
        _feature("attainable_gflops", unit="GFLOP/s", origin="arith_intensity, the peaks"),
        _feature("roof_fraction", unit="fraction", origin="gflops, attainable_gflops"),
        _feature("bound", origin="arith_intensity, the peaks"),
        *map(_feature, ["gpu_count", "gpu_model"]),
    ]
    always_lagged = ("gflops", "gbytes_per_s")
    usual_targets = ("gflops", "gbytes_per_s", "bound")
    classes = ("bound", "gpu_model", "is_shared")
    qualities = ("ok", "idle", "short_job", "above_roof", "no_roof", "negative", "gpu_host")

    def admit_older_tables(self) -> None:
        self.connection.execute(read_sql("report/first_release_roofline.sql"))

    def keep_own_jobs(self) -> None:
        self.connection.execute("delete from split_jobs where coalesce(sample_count, 0) = 0")

    def queries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        join = _EXTRA_JOIN if self.extra.columns else ""
        query = _ROWS.format(columns=self.select_list(), extra_join=join)
        with worker_pool(self.plan.workers, self.settings.worker_timeout_seconds) as pool:
            for keys in self.chunks("select archive_key, sample_count from split_jobs"):
                if self.extra.columns:
                    jobs = [WantedJob(*row) for row in self.connection.execute(_WANTED_JOBS, keys).fetchall()]
                    self.connection.register("extra_metrics", self.extra.read(pool, jobs))
                yield query, keys | {"qualities": list(self.plan.qualities)}
        self.extra.require_each([column.name for column in self.present])

"""`export gpu`: each GPU of a run at each timestep."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from jobledger.ingest.pools import worker_pool
from jobledger.reports.ml_export.extra_metrics import WantedJob
from jobledger.reports.ml_export.plan import Column, stored
from jobledger.reports.ml_export.time_series import TimeSeries
from jobledger.store.database import sql_name

MEASURES = {
    "gpu_util_percent": "%",
    "gpu_memory_mib": "MiB",
    "power_watts": "W",
    "gpu_memory_busy_percent": "%",
    "temperature_celsius": "°C",
    **{f"{unit}_active_percent": "%" for unit in ("sm", "tensor", "fp16", "fp32", "fp64", "memory")},
    "cpu_percent": "%",
    "memory_mib": "MiB",
}
# A sampler that sleeps for five seconds between its readings has steps a little longer than that.
SAME_STEP_RATIO = 1.05

_CHOSEN_SERIES = """
    create temp table chosen_series as
    select gpu_series.*, row_number() over (order by run_id, series_id) as series_key
    from gpu_series semi join split_jobs using (run_id) where coalesce(source = $source, is_main_source)
"""
_UNFIT_SERIES = {
    "timestep_seconds is null": "a monitor file has no times, or only one",
    "timestep_seconds > {longest}": "samples are further apart than --step",
}
_WANTED_JOBS = """
    select
        archive_key, any_value(path), any_value(series.timestep_seconds)::int, max(timestep_count),
        list(hostname order by series_id), list(gpu_index order by series_id), any_value(subcluster), any_value(meta_json)
    from chosen_series as series inner join archive_jobs using (archive_key)
    where series_key between $first and $last
    group by archive_key
"""
# As constants, these spare the samples of other runs.
_RUNS = "select {first_run: min(run_id), last_run: max(run_id)} from chosen_series where series_key between $first and $last"
# Activities are averaged first, and placed on the roofline then.
_ROWS = """
    with stepped as (
        select
            run_id, series_id, coalesce($step, samples.timestep_seconds) as step_seconds,
            coalesce(floor(samples.timestep * samples.timestep_seconds / $step)::bigint, samples.timestep) as step,
            max(sampled_at) as sampled_at, {means}
        from gpu_samples as samples
        inner join chosen_series as series using (run_id, series_id)
        {extra_join}
        where series_key between $first and $last and run_id between $first_run and $last_run
        group by run_id, series_id, step_seconds, step
    ),
    placed as (
        select
            stepped.* exclude (step_seconds, step), step as timestep, step_seconds as timestep_seconds,
            series.source, series.hostname, series.gpu_index, series.mig_slice, series.mig_profile, series.gpu_model,
            series.gpu_count, series.is_slice, jobs.cluster, jobs.job_id, jobs.started_at, jobs.node_count,
            chosen.user_name, chosen.shown_run_id, chosen.split,
            -- A monitor file may have no dates, or the wrong zone.
            greatest(epoch(sampled_at), epoch(jobs.started_at) + step * step_seconds) as latest_epoch,
            coalesce(latest_epoch + step_seconds < epoch(split_ends_at), true) as is_in_time,
            pipe_activity(
                tensor_active_percent, fp16_active_percent, fp32_active_percent, fp64_active_percent, memory_active_percent
            ) as activity,
            gpu_roofline(activity, series.peaks) as place
        from stepped
        inner join chosen_series as series using (run_id, series_id)
        inner join jobs using (run_id)
        inner join (select distinct on (run_id) * from split_jobs order by run_id, archive_key) as chosen using (run_id)
        where run_id between $first_run and $last_run
    )
    select split, is_in_time and (len($qualities) = 0 or list_contains($qualities, quality)) as is_kept, {columns}
    from (select *, unnest(place), gpu_roofline_quality(activity, place, is_slice) as quality from placed) as samples
    window series as (partition by samples.run_id, series_id, timestep_seconds, is_in_time order by timestep)
    order by samples.run_id, series_id, timestep_seconds, timestep
"""
_EXTRA_JOIN = """
    left join extra_metrics as extra
        on (extra.archive_key, extra.hostname, extra.gpu_index, extra.timestep)
        = (series.archive_key, series.hostname, series.gpu_index, samples.timestep)
"""
_IDENTIFIERS = (
    "cluster job_id started_at user_name series_id source hostname gpu_index mig_slice sampled_at quality"
)
_feature = partial(stored, "gpu_samples", role="feature")


class GpuSet(TimeSeries):
    title = "GPU samples"
    grain = "One row for each run, GPU and timestep, from one source for each run."
    absence = (
        "No GPU sample fits. `jobledger run` loads them with --archive, or with --monitor or --prometheus "
        "for jobs that are loaded too."
    )
    cautions = """\
- Features hold only what is known at their own timestep, and the targets are the next timestep's. Identifiers are not
  features. A series is one `run_id` and `series_id`.
- Lags and targets are NULL at a series' ends and next to a gap. Rows without a target are kept.
- A monitor's samples are averaged at the nearest multiple of their usual interval, so each lies within half a timestep
  of its place. Prometheus' are means over a whole timestep, and so are smoother. A metric that a source lacks is NULL.
- The place on the roofline is an estimate: no operation or byte is counted. Each rate is a share of busy cycles times a
  datasheet's peak, at whatever clock the GPU ran. Tensor work is taken as dense BF16, so `gflops` and `arith_intensity`
  are twice too high for TF32, some 15 times for FP64, and half the truth for FP8. `bound` and `roof_fraction` need no peak.
- Memory that is 80% active is about as busy as it gets. A mean over a timestep may mix phases of both bounds.
- With the `quality` `some_pipes`, a pipe that was not measured may have been the busiest. With `slice`, DCGM is
  reported to misstate activity where a card's slices differ in size.
"""
    identifiers: ClassVar[list[Column]] = [
        stored("gpu_samples", "run_id", "identifier")._replace(sql="shown_run_id"),
        *(stored("gpu_samples", name, "identifier") for name in _IDENTIFIERS.split()),
    ]
    present: ClassVar[list[Column]] = [
        _feature("timestep"),
        _feature("timestep_seconds", unit="s"),
        *map(_feature, ["node_count", "gpu_count", "gpu_model", "mig_profile"]),
        *(_feature(name, unit=unit) for name, unit in MEASURES.items()),
        _feature("pipe", origin="the pipes' activity"),
        _feature("peak_gflops", unit="GFLOP/s", origin="gpu_model, pipe"),
        _feature("peak_gbytes_per_s", unit="GB/s", origin="gpu_model"),
        _feature("gflops", unit="GFLOP/s", origin="the pipe's activity, peak_gflops"),
        _feature("gbytes_per_s", unit="GB/s", origin="memory_active_percent, peak_gbytes_per_s"),
        _feature("arith_intensity", unit="flop/byte", origin="gflops, gbytes_per_s"),
        _feature("roof_fraction", unit="fraction", origin="the pipe's and the memory's activity"),
        _feature("bound", origin="the pipe's and the memory's activity"),
    ]
    always_lagged = ("gpu_util_percent", "gpu_memory_mib", "power_watts")
    usual_targets = always_lagged
    classes = ("gpu_model", "mig_profile", "pipe", "bound")
    qualities = ("ok", "not_measured", "idle", "no_roof", "slice", "some_pipes")

    def keep_own_jobs(self) -> None:
        self.connection.execute(_CHOSEN_SERIES, {"source": self.plan.source})
        longest = SAME_STEP_RATIO * self.plan.step_seconds if self.plan.step_seconds else "null"
        for condition, problem in _UNFIT_SERIES.items():
            unfit = f"from chosen_series where {condition.format(longest=longest)}"
            self.count_problem(problem, f"select count(distinct run_id) {unfit}")
            self.connection.execute(f"delete {unfit}")
        self.connection.execute(
            "delete from split_jobs where not exists (from chosen_series where run_id = split_jobs.run_id)"
        )
        [(shortest, longest)] = self.connection.execute(
            "select min(timestep_seconds), max(timestep_seconds) from chosen_series"
        ).fetchall()
        if shortest and not self.plan.step_seconds and longest > SAME_STEP_RATIO * shortest:
            self.warnings.append(
                f"Timesteps are from {shortest:g} to {longest:g} s long, so a lag is not the same time in every series. "
                f"timestep_seconds has each one's, and --step {max(round(longest), 1)} makes them equal."
            )
        if self.extra.columns:
            self.count_problem(
                f"only samples from an archive have {', '.join(self.extra.columns)}",
                "select count(distinct run_id) from chosen_series where archive_key is null",
            )

    def queries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        means = [f"avg(samples.{name}) as {name}" for name in MEASURES]
        means += [f"avg(extra.{name}) as {name}" for name in map(sql_name, self.extra.columns.values())]
        query = _ROWS.format(
            means=", ".join(means),
            extra_join=_EXTRA_JOIN if self.extra.columns else "",
            columns=self.select_list(),
        )
        choices = {"qualities": list(self.plan.qualities), "step": self.plan.step_seconds}
        with worker_pool(self.plan.workers, self.settings.worker_timeout_seconds) as pool:
            for keys in self.chunks("select series_key, timestep_count from chosen_series"):
                if self.extra.columns:
                    jobs = [WantedJob(*row) for row in self.connection.execute(_WANTED_JOBS, keys).fetchall()]
                    self.connection.register("extra_metrics", self.extra.read(pool, jobs))
                [(runs,)] = self.connection.execute(_RUNS, keys).fetchall()
                yield query, keys | runs | choices
        self.extra.require_each([column.name for column in self.present])

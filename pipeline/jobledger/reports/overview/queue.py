"""The report's tables on the queue. They count the jobs that never started too."""

from jobledger.reports.overview.queries import Queries, Result

_WAITS = "unnest(queue_waits(runs))"
_MOST_FIRST = "count(*) desc, "


class QueueTables:
    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        queries.run("queue_once")

    def waits_by_partition(self) -> Result:
        return self._run("partition_name", _WAITS, _MOST_FIRST + "partition_name", chosen="is_first_model")

    def waits_by_size(self) -> Result:
        return self._run("job_size", _WAITS, "min(gpu_count), job_size", chosen="is_first_model")

    def waits_by_model(self) -> Result:
        return self._run("gpu_model", _WAITS, _MOST_FIRST + "gpu_model")

    def waits_by_model_and_size(self) -> Result:
        return self._run("gpu_model, job_size", _WAITS, "gpu_model, min(gpu_count), job_size")

    def demand_by_model(self) -> Result:
        order = "gpu_demand(runs).queued_gpu_hours desc nulls last, gpu_model"
        return self._run("gpu_model", "unnest(gpu_demand(runs))", order, outcomes="true")

    def reasons(self) -> Result:
        return self._run(
            "gpu_model, reason",
            "count(*) as unstarted_count, total(queued_gpu_hours) as queued_gpu_hours",
            "queued_gpu_hours desc nulls last, gpu_model, reason",
            chosen="gpu_model is not null and reason is not null",
            outcomes="outcome in ('waiting', 'abandoned')",
        )

    def _run(
        self,
        keys: str,
        figures: str,
        order: str,
        chosen: str = "gpu_model is not null",
        outcomes: str = "outcome <> 'blocked'",
    ) -> Result:
        return self._queries.run(
            "queue", keys=keys, figures=figures, order=order, chosen=chosen, outcomes=outcomes
        )

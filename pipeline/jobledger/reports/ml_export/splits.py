"""Chooses the jobs, and puts each wholly into one split."""

from datetime import datetime

from jobledger.errors import JobledgerError
from jobledger.reports.ml_export.plan import Plan
from jobledger.store.database import Connection

_CHOSEN = """
    create temp table chosen_jobs as
    select archive_jobs.* exclude (meta_json), roofline_jobs.sample_count
    from archive_jobs
    inner join roofline_jobs using (archive_key)
    inner join clusters on clusters.cluster = archive_jobs.cluster
    where sample_count > 0
        and (len($clusters) = 0 or list_contains($clusters, archive_jobs.cluster))
        and coalesce(timezone(clusters.timezone, archive_jobs.started_at)::date >= $first_day, true)
        and coalesce(timezone(clusters.timezone, archive_jobs.started_at)::date <= $last_day, true)
"""
# A digest of the name alone decides, so a job keeps its split as the data grows.
_BY_DIGEST = """
    create temp table split_jobs as
    select
        *,
        ('0x' || md5($seed || ':' || {name})[:8])::bigint / 4294967296 as place,
        case when place < $train then 'train' when place < $validation then 'validation' else 'test' end as split,
        null::timestamptz as split_ends_at
    from chosen_jobs
"""
_DIGESTED_NAMES = {
    # The tasks of an array, and the runs of a requeued job, are too alike to lie on both sides.
    "job": "cluster || ':' || coalesce(array_job_id, job_id)",
    "user": "coalesce(user_name, '')",
}
_BY_TIME = """
    create temp table split_jobs as
    with ranked as (
        select started_at, (rank() over (order by started_at) - 1) / count(*) over () as place from chosen_jobs
    ),
    borders as (
        select
            min(started_at) filter (place >= $train - 1e-9) as validation_from,
            min(started_at) filter (place >= $validation - 1e-9) as test_from
        from ranked
    )
    select
        chosen_jobs.*,
        case
            when started_at >= test_from then 'test'
            when started_at >= validation_from then 'validation'
            else 'train'
        end as split,
        case split when 'train' then validation_from when 'validation' then test_from end as split_ends_at
    from chosen_jobs, borders
"""


def split_jobs(connection: Connection, plan: Plan) -> dict[str, datetime]:
    """Makes the table `split_jobs`. Returns when each split ends, if they are by time."""
    connection.execute(
        _CHOSEN, {"clusters": list(plan.clusters), "first_day": plan.first_day, "last_day": plan.last_day}
    )
    if not connection.execute("select 1 from chosen_jobs limit 1").fetchall():
        raise JobledgerError("No roofline sample fits; `jobledger run --archive PATH` loads them.")
    borders = {"train": plan.shares[0], "validation": plan.shares[0] + plan.shares[1]}
    if plan.split == "time":
        connection.execute(_BY_TIME, borders)
    else:
        connection.execute(
            _BY_DIGEST.format(name=_DIGESTED_NAMES[plan.split]), borders | {"seed": str(plan.seed)}
        )
    return dict(
        connection.execute(
            "select distinct split, split_ends_at from split_jobs where split_ends_at is not null"
        ).fetchall()
    )

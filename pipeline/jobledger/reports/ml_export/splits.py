"""Chooses the jobs, and puts each wholly into one split: the same one in every kind of export."""

from datetime import datetime

from jobledger.reports.ml_export.plan import Plan
from jobledger.store.database import Connection

# Every job that some kind of export has, as the ledger knows it. An archived job that is not in the ledger speaks for itself.
_CHOSEN = """
    create temp table chosen_jobs as
    with sampled as (
        select run_id, archive_key, sample_count from roofline_jobs
        union all by name
        select distinct run_id from gpu_series anti join roofline_jobs using (run_id)
    ),
    described as (
        select
            sampled.*,
            coalesce(archived.cluster, jobs.cluster) as cluster,
            coalesce(jobs.array_job_id, archived.array_job_id, split_part(jobs.job_id, '+', 1), archived.job_id) as base_job_id,
            coalesce(archived.user_name, jobs.user_name) as user_name,
            coalesce(archived.started_at, jobs.started_at) as started_at
        from sampled
        left join jobs using (run_id)
        left join archive_jobs as archived using (archive_key)
    )
    select described.*
    from described
    left join clusters using (cluster)
    where (len($clusters) = 0 or list_contains($clusters, cluster))
        and ($first_day is null or timezone(clusters.timezone, started_at)::date >= $first_day)
        and ($last_day is null or timezone(clusters.timezone, started_at)::date <= $last_day)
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
    "job": "cluster || ':' || coalesce(base_job_id, run_id)",
    "user": "coalesce(user_name, '')",
}
# A job without a date could lie on either side of a border.
_BY_TIME = """
    create temp table split_jobs as
    with ranked as (
        select started_at, (rank() over (order by started_at) - 1) / count(*) over () as place
        from chosen_jobs where started_at is not null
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
            when started_at is not null then 'train'
        end as split,
        case split when 'train' then validation_from when 'validation' then test_from end as split_ends_at
    from chosen_jobs, borders
"""


def split_jobs(connection: Connection, plan: Plan) -> dict[str, datetime]:
    """Makes the table `split_jobs`. Returns when each split ends, if they are by time."""
    connection.execute(
        _CHOSEN, {"clusters": list(plan.clusters), "first_day": plan.first_day, "last_day": plan.last_day}
    )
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

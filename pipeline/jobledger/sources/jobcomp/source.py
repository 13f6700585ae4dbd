from jobledger.formats.numbers import counted
from jobledger.ingest.signs import Sign, has_line
from jobledger.ingest.source import JobIds, Source
from jobledger.store.database import Connection
from jobledger.store.schema import columns

# Under Slurm's names. Whatever else a record has is kept in other_fields.
FIELDS = (
    "JobId UserId GroupId Name JobState Partition TimeLimit StartTime EndTime NodeList NodeCnt ProcCnt WorkDir Tres Gres "
    "Account QOS Cluster SubmitTime EligibleTime ArrayJobId ArrayTaskId HetJobId HetJobOffset ExitCode other_fields"
)


def _findings(connection: Connection) -> list[str]:
    assumptions = {
        "has_run": "whose GPUs and billing are those that they asked for, and whose CPU-hours include any suspension",
        "is_inferred": "with a time in the hour that repeats when the clocks go back, placed by the order of the records",
    }
    return [
        f"{cluster}: {counted(count, 'run')} that only the jobcomp log has, {assumed}; an export of sacct settles it."
        for condition, assumed in assumptions.items()
        for cluster, count in connection.execute(
            "select cluster, sum(job_count) from usage_by_source "
            f"where source = 'jobcomp' and {condition} group by all order by all"
        ).fetchall()
    ]


SOURCE = Source(
    name="jobs",
    flag_help="A file, a folder or a glob: {kinds}.",
    example_path="/var/log/slurm/jobcomp.log*",
    sign=Sign("Slurm's jobcomp log", has_line(r"JobId=\d+ UserId=\S+ GroupId=\S+ Name=")),
    asset="raw_jobcomp",
    description="Every record of Slurm's jobcomp logs, as text, with the lines that were rejected.",
    raw_tables={"jobcomp_records": columns(integer="reading_id", bigint="line", varchar=FIELDS)},
    job_ids=JobIds("jobcomp_records", job_id="coalesce(ArrayJobId, HetJobId, JobId)", raw_id="JobId"),
    lists_every_job_as=("jobcomp",),
    loader="jobledger.sources.jobcomp.load:jobcomp_load",
    findings=_findings,
)

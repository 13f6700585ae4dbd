import re
from pathlib import Path

from jobledger.ingest.signs import Sign, has_line
from jobledger.ingest.source import JobIds, Source
from jobledger.store.schema import columns

# The columns that the models read. The parts have every other column of the exports too.
RAW_TABLES = {
    "sacct_jobs": columns(
        integer="reading_id",
        bigint="line written_ms",
        double="jobstats_cpu_seconds jobstats_memory_bytes",
        varchar="JobID JobIDRaw JobName Cluster DBIndex User Account Partition QOS State Submit Eligible Start End "
        "Elapsed ElapsedRaw Suspended NNodes AllocNodes NodeList AllocCPUS NCPUS CPUTime CPUTimeRAW "
        "AllocTRES AllocGRES ReqGRES Group ReqCPUS ReqMem ReqTRES Timelimit TimelimitRaw TotalCPU AdminComment "
        "ConsumedEnergy ConsumedEnergyRaw MaxRSS NTasks TRESUsageInTot jobstats_gpu_percents Reason ExitCode",
    ),
    "sacct_steps": columns(
        integer="reading_id",
        bigint="line run_line",
        varchar="Start End TotalCPU MaxRSS AveRSS NTasks NNodes TRESUsageInTot TRESUsageInMax TRESUsageInAve",
    ),
    "sacct_bad_cells": columns(integer="reading_id", bigint="line", varchar="reason"),
}

_HEADER = r"(?i)(?!.*\bsacct\s)(?=.*\bJobID(Raw)?\b)(?!.*=).*\b(AllocTRES|AllocCPUS|Elapsed(Raw)?)\b"
_ROW = r"\d[\d_+]*(?=.*\|(\d+-)?\d\d:\d\d:\d\d\|)(?=\|).*\|(COMPLETED|FAILED|CANCELLED|TIMEOUT|RUNNING|PENDING)\b"


def _is_export(path: Path, head: str) -> bool:
    is_json = head.lstrip().startswith("{") and re.search(r'"(accounting_storage|job_id|openapi/)', head)
    return bool(is_json and re.search(r'"jobs": *\[', head)) or any(
        has_line(each)(path, head) for each in (_HEADER, _ROW)
    )


SOURCE = Source(
    name="sacct",
    flag_help="A sacct export, a folder or a glob.",
    example_path="exports/*.txt",
    sign=Sign("a sacct export", _is_export),
    asset="raw_sacct",
    description="Every row and column of every sacct export, as text, with the lines that were rejected.",
    raw_tables=RAW_TABLES,
    job_ids=JobIds(
        "sacct_jobs",
        job_id="coalesce(JobID, JobIDRaw)",
        raw_id="JobIDRaw",
        is_loose="JobID is null",
        key="record_id_of(reading_id, line)",
        followers={
            "sacct_steps": "record_id_of(reading_id, run_line)",
            "sacct_bad_cells": "record_id_of(reading_id, line)",
        },
    ),
    lists_every_job_as=("sacct",),
    loader="jobledger.sources.sacct.load:SacctLoad",
)

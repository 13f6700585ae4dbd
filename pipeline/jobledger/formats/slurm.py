"""Slurm's own spellings: the export that has all that the ledger needs, job ids and durations."""

import re

EXPORT_COLUMNS = (
    "JobID,JobIDRaw,Cluster,User,Account,Partition,QOS,State,Submit,"
    "Eligible,Start,End,Elapsed,Suspended,NNodes,NodeList,AllocCPUS,AllocTRES,"
    "Timelimit,ReqMem,ReqTRES,Reason,ExitCode,TotalCPU,NTasks,MaxRSS,TRESUsageInTot,AdminComment,JobName"
)
EXPORT_COMMAND = f"sacct -a -D -P -S FIRST_DAY -E now -o {EXPORT_COLUMNS}"

_NOT_AN_ARRAY_TASK = "4294967294"
_JOB_ID = re.compile(r"(\d{1,10})(?:([_+])(\d{1,10}))?(?![\w.+-]*\w)")


def parse_job_id(text: str) -> str | None:
    """The id that the text begins with: 123, 123_4 or 123+1."""
    if not (found := _JOB_ID.match(text.strip())):
        return None
    number, separator, task = found.groups()
    if task and task != _NOT_AN_ARRAY_TASK:
        return f"{int(number)}{separator}{int(task)}"
    return str(int(number)) if int(number) else None


def format_duration(seconds: int) -> str:
    days, rest = divmod(seconds, 86400)
    return f"{f'{days}-' if days else ''}{rest // 3600:02d}:{rest // 60 % 60:02d}:{rest % 60:02d}"

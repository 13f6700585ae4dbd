"""Slurm's reasons, states and exit codes in plain words, and how a job's figures are spelt."""

import re
from datetime import datetime

from jobledger.reports.job.queries import Record

# The first that matches the start of the reason holds.
_REASONS = {
    "None$": "nothing recorded; sacct does not keep waits for priority or free resources",
    "Priority": "jobs of higher priority were ahead of it",
    "Resources": "what it asked for was in use",
    "DependencyNever": "it depended on a job that ended the wrong way, so it could never start",
    "Dependency": "it depended on another job",
    "BeginTime": "its earliest start had not come, as with --begin or just after a requeue",
    "JobHeldUser": "its owner had put it on hold",
    "JobHeldAdmin": "an administrator had put it on hold",
    "JobHoldMaxRequeue": "it was put on hold after too many requeues",
    "JobArrayTaskLimit": "as many tasks of its array were running as its % limit allows",
    "ReqNodeNotAvail|NodeDown|Nodes required": "nodes that it needed were down, drained or reserved",
    "Reservation": "its reservation had not begun, or was full",
    "Licenses": "a licence that it needed was in use",
    "Partition(Down|Inactive)": "its partition was not starting jobs",
    "PartitionTimeLimit": "it asked for more time than its partition allows",
    "Partition(NodeLimit|Config)": "it asked for what its partition does not have or allow",
    "BadConstraints": "no node fits its constraints",
    "Invalid(Account|QOS)|(Account|QOS)NotAllowed": "its account or QOS was not valid there",
    "Prolog|Cleaning": "its nodes were being prepared, or cleaned up after an earlier run",
    "JobLaunchFailure|launch failed": "Slurm could not launch it",
    "NonZeroExitCode": "its script ended with an error",
    "TimeLimit": "it reached its time limit",
}
_LIMITS = {
    "(Assoc|QOS)GrpWall": "the allowance of run time would not cover it",
    "AssocGrp.*(?<!Run)Minutes": "its account's or user's allowance of {} time would not cover it",
    "QOSGrp.*(?<!Run)Minutes": "its QOS's allowance of {} time would not cover it",
    "AssocGrp": "its account's or user's jobs together were at their {} limit",
    "QOSGrp": "the jobs of its QOS together were at their {} limit",
    "(QOS|Assoc)Max.*Per(Job|Node)": "it asked for more than the {} limit of one job",
    "QOSMax.*PerUser|AssocMax": "its user's jobs were at their {} limit",
    "(QOS)?Max.*PerAccount": "its account's jobs were at their {} limit",
    "QOSMin": "it asked for less than its QOS's {} minimum",
}
_LIMITED = {
    "GRES": "GPU (GRES)",
    "Cpu": "CPU",
    "Mem": "memory",
    "Node": "node",
    "Billing": "billing",
    "Wall": "time",
    "Jobs": "job",
}
_STATES = {
    "TIMEOUT": "it reached its time limit",
    "OUT_OF_MEMORY": "it, or one of its steps, ran out of memory",
    "CANCELLED": "it was cancelled",
    "NODE_FAIL": "one of its nodes failed",
    "BOOT_FAIL": "one of its nodes did not boot",
    "PREEMPTED": "it had to make way for another job",
    "REQUEUED": "it was put back into the queue",
    "RESIZING": "its size was changed",
    "DEADLINE": "it could not finish by its deadline",
    "REVOKED": "another cluster of the federation took it",
    "PENDING": "it was waiting when it was last exported",
    "RUNNING": "it was running when it was last exported",
    "SUSPENDED": "it was suspended when it was last exported",
}
# Linux's numbers, whatever system this runs on.
_SIGNALS = {
    1: "SIGHUP, as when a terminal is closed",
    2: "SIGINT, as from Ctrl-C",
    4: "SIGILL, often from a program built for another CPU",
    6: "SIGABRT, as after a failed assertion",
    7: "SIGBUS, often from full shared memory or a file that went away",
    8: "SIGFPE, an arithmetic error",
    9: "SIGKILL, often for lack of memory",
    11: "SIGSEGV, a bad memory access",
    13: "SIGPIPE, from writing to a closed pipe",
    15: "SIGTERM, a request to stop",
}
_CODES = {126: "a command could not be executed", 127: "a command was not found"}
_SHELL_SIGNAL_BASE = 128


def reason_meaning(reason: str | None) -> str | None:
    limited = next(
        (words for key, words in _LIMITED.items() if key.lower() in (reason or "").lower()), "resource"
    )
    for pattern, meaning in (_REASONS | _LIMITS).items():
        if reason and re.match(pattern, reason):
            return meaning.format(limited)
    return None


def exit_meaning(run: Record) -> str | None:
    """The state comes first: a job that timed out or was cancelled often has the code 0:0."""
    state, code, signal = run["state"], run["exit_code"], run["exit_signal"]
    if state in _STATES:
        return _STATES[state]
    if signal:
        return ", ".join(filter(None, [f"it was ended by signal {signal}", _SIGNALS.get(signal)]))
    if code in _CODES:
        return f"by the shell's convention, {_CODES[code]}"
    if code and code - _SHELL_SIGNAL_BASE in _SIGNALS:
        return f"by the shell's convention, a command was ended by {_SIGNALS[code - _SHELL_SIGNAL_BASE]}"
    if code and code < 0:
        return "the scheduler could not start it, or ended it"
    if code:
        return "its script ended with an error; its output should say which"
    return "its script ended without an error" if state == "COMPLETED" else None


def duration_text(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    minutes, rest = divmod(round(seconds), 60)
    parts = {"d": minutes // 1440, "h": minutes // 60 % 24, "min": minutes % 60, "s": rest * (minutes < 1440)}
    return " ".join(f"{count} {unit}" for unit, count in parts.items() if count) or "0 s"


def size_text(size_bytes: float | None) -> str:
    if size_bytes is None:
        return "unknown"
    size, unit = (size_bytes / 2**30, "GiB") if size_bytes >= 2**30 else (size_bytes / 2**20, "MiB")
    return f"{number_text(size, 1)} {unit}"


def number_text(number: float | None, places: int = 6) -> str:
    return "unknown" if number is None else f"{number:,.{places}f}".rstrip("0").rstrip(".")


def percent_text(share: float) -> str:
    return f"{share:.1%}" if share < 0.1 else f"{share:.0%}"


def moment_text(moment: datetime | None) -> str:
    return f"{moment:%F %T %Z}" if moment else "unknown"


def gpus_text(count: int | None, model: str | None) -> str:
    words = {None: "", "unknown": " of no named model", "mixed": " of several models"}
    return "unknown" if count is None else f"{count}{words.get(model, f' {model}')}"


def reason_text(reason: str | None, meaning: str | None) -> str:
    return "unknown" if reason is None else f"{reason} ({meaning})" if meaning else reason


def outcome_text(run: Record, meaning: str | None) -> str:
    code = "" if run["exit_code"] is None else f", exit code {run['exit_code']}:{run['exit_signal'] or 0}"
    unknown = ", exit code unknown" if not code and run["state"] in ("FAILED", "COMPLETED") else ""
    return f"{run['state'] or 'State unknown'}{code}{unknown}" + (f" ({meaning})" if meaning else "")


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows]

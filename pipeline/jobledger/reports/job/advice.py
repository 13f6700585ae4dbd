"""What to request next time, as `#SBATCH` lines. sql/report/job/advice.sql has the figures."""

import math
import re
from collections.abc import Iterator

from jobledger.formats.slurm import format_duration
from jobledger.reports.job.queries import Record
from jobledger.reports.job.words import duration_text, number_text, size_text

_NOUNS = {"cpus": "CPUs", "gpus": "GPUs", "memory": "memory", "time": "time"}
_OPTION_NOUNS = {"cpus-per-task": "CPUs", "gpus": "GPUs", "mem": "Memory", "time": "Time"}


def next_request(parts: list[Record], *, is_slurm: bool = True) -> list[str]:
    """Lines for a job script. What cannot be advised is a comment that says why."""
    if not is_slurm:
        return [_in_words(line) for part in parts for line in _lines(part)]
    if len(parts) > 1:
        # The parts end together, at the shortest of their limits.
        shared = ("timeout_count", "out_of_memory_count", "is_unfinished", "seconds")
        most = {name: max((part[name] for part in parts if part[name]), default=0) for name in shared}
        parts = [part | most | {"is_exhausted": part["out_of_memory_count"] > 0} for part in parts]
    return [line for part in parts for line in ["#SBATCH hetjob", *_lines(part)]][1:]


def _in_words(line: str) -> str:
    """In other schedulers, each site has its own way to ask for these."""
    if not (found := re.fullmatch(r"#SBATCH --([\w-]+)=(\S+)  # (.*)", line)):
        return line
    option, amount, why = found.groups()
    if option == "cpus-per-task":
        why = why.replace("for one task on each node", "for each node")
    return f"# {_OPTION_NOUNS[option]}: request {amount}; {why}"


def _lines(part: Record) -> Iterator[str]:
    advised = {}
    if part["exhausted_bytes"]:
        why = f"it ran out of memory at {size_text(part['exhausted_bytes'])}"
        advised["memory"] = _memory_line(
            part, max(part["memory_bytes"], part["requested_bytes"]), f"{why}; it may need more still"
        )
    elif part.get("is_exhausted", part["out_of_memory_count"]):
        advised["memory"] = "# Request more memory: it ran out. How much it had on a node is unknown."
    if part["timeout_count"]:
        advised["time"] = (
            _time_line(
                max(part["seconds"], part["limit_seconds"] or 0),
                "it timed out; it may need more still, or checkpoints",
            )
            if part["seconds"]
            else "# Request more time: it timed out. How much it had is unknown."
        )
    withheld: dict[str, list[str]] = {}
    for resource, noun in _NOUNS.items():
        if resource in advised:
            yield advised[resource]
        elif resource == "gpus" and not part["held_gpus"]:
            continue
        elif cause := _why_not(part, resource):
            withheld.setdefault(cause, []).append(noun)
        else:
            basis = f" (by the most demanding of {part[f'{resource}_count']:,} measured runs)"
            yield _measured_line(part, resource) + basis * (part["completed_count"] > 1)
    yield from (f"# No advice on {', '.join(nouns)}: {cause}." for cause, nouns in withheld.items())


def _why_not(part: Record, resource: str) -> str | None:
    if part["out_of_memory_count"] or part["timeout_count"]:
        return "a run that was cut short does not show what a whole one needs"
    if part["is_unfinished"]:
        return "it has not finished"
    if not part["completed_count"]:
        return "no run is known to have completed"
    if part[f"{resource}_count"] >= max(part["needed_count"], 1):
        return None
    if resource != "time" and part["is_resized"]:
        return "Slurm does not measure the sizes of a resized job apart"
    if resource != "time" and part["telling_count"] < max(part["needed_count"], 1):
        return "it ran too briefly to tell"
    return "no sound measurement"


def _measured_line(part: Record, resource: str) -> str:
    if resource == "cpus":
        used = f"{number_text(part['used_cpus'], 1)} of {number_text(part['held_cpus'], 1)}"
        return f"#SBATCH --cpus-per-task={_up(part['cpus'])}  # {used} were busy on average; for one task on each node"
    if resource == "gpus":
        return _gpu_line(part)
    if resource == "memory":
        why = f"its peak was {size_text(part['peak_bytes'])} of {size_text(part['requested_bytes'])}"
        return _memory_line(part, part["memory_bytes"], why)
    limit = f" of {duration_text(part['limit_seconds'])}" if part["limit_seconds"] else ""
    spent = " over several runs" if part["took_several_runs"] else limit
    return _time_line(part["seconds"], f"it took {duration_text(part['used_seconds'])}{spent}")


def _gpu_line(part: Record) -> str:
    count, held, types = part["gpus"], part["held_gpus"], part["gpu_types"] or []
    if not count:
        return "# No GPU was used: request none, or check that the program finds it"
    why = f"{held - count} of {held} stayed idle" if count < held else "as before"
    # The type is the user's own text, and goes into a script.
    if len(types) > 1 or not all(re.fullmatch(r"[\w.-]+", each) for each in types):
        return f"# Request {count} GPUs: {why}"
    return f"#SBATCH --gpus={':'.join([*types, str(count)])}  # {why}"


def memory_option(mib: int) -> str:
    """Rounded up, as --mem takes it."""
    return f"{_up(mib / 1024)}G" if mib > 2048 else f"{_up(mib / 100) * 100}M"


def _memory_line(part: Record, size_bytes: float, why: str) -> str:
    size = memory_option(_up(size_bytes / 2**20))
    return f"#SBATCH --mem={size}  # {why}{'; for each node, if they use alike' * (part['node_count'] > 1)}"


def _time_line(seconds: float, why: str) -> str:
    return f"#SBATCH --time={format_duration(60 * _up(seconds / 60))}  # {why}"


def _up(number: float) -> int:
    """Never 0, which to Slurm means all memory, or no time limit."""
    return max(1, math.ceil(round(number, 6)))

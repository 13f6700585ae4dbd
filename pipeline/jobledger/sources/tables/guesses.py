"""What a table's words suggest: a column's field and unit by its name, and a state by its spelling."""

import re
from collections.abc import Iterator

# Words that say nothing of the field.
_FILLER = re.compile(
    r"job|task|pod|instance|time|date|datetime|timestamp|ts|at|on|of|utc|epoch|num|number|n|no|nr|count|cnt|total|raw"
    r"|alloc|allocated|req|request|requested|plan|per|milli|ms|s|secs?|seconds|mins?|minutes|h|hrs|hours|days"
    r"|[kmgt]i?b|bytes"
)
_TIME_WORDS = {"time", "hours", "seconds", "h", "s"}
# Each pattern is for the other words, joined. The earlier ones are the likelier.
_PATTERNS = {
    "job_id": ["id|jobid", "sn|uid|uuid|jobnumber"],
    "name": ["name|jobname", "appname"],
    "user": ["user|username|owner", "iduser|userid|login"],
    "account": ["account|project", "group|groupname|team|vc|tenant|namespace"],
    "partition": ["partition|partitionname", "queue|queuename|qname|pool"],
    "qos": ["qos"],
    "cluster": ["cluster|clustername"],
    "state": ["state|status", "phase|outcome|result"],
    "submit": ["submit|submitted|submission|submittime", "creation|created|arrival|queued"],
    "eligible": ["eligible"],
    "start": ["start|started|starttime|begin|began", "scheduled|launch|launched|dispatch"],
    "end": ["end|ended|endtime|finish|finished", "completion|completed|deletion|deleted|stop"],
    "duration": ["duration|elapsed|runtime|run", "wall|walltime|wallclock|service|length"],
    "wait": ["wait|waiting|waited|queue"],
    "time_limit": ["timelimit|limit|walllimit"],
    "tres": ["tres|alloctres"],
    "cpus": ["n?cpus?|alloccpus", "(cpu)?cores?|n?procs?|processors|slots"],
    "gpus": ["n?gpus?", "accelerators?"],
    "gpu_share": ["gpu(share|fraction)?"],
    "gpu_model": ["gpu(model|type|name|spec)"],
    "nodes": ["n?nodes?|hosts"],
    "node_list": ["nodelist|hostlist|hostname|nodes?|hosts?|machine"],
    "memory": ["(mem|memory|ram)(node)?"],
    "used_memory": ["maxrss|(peak|max|used)(mem|memory)|(mem|memory)used"],
}
# In the order of Slurm's numbers.
_STATE_WORDS = {
    "PENDING": "pd|waiting|queued",
    "RUNNING": "r|active",
    "SUSPENDED": "s",
    "COMPLETED": "cd|complete|succe.*|pass(ed)?|done|finished|ok|terminated",
    "CANCELLED": "ca|cancel.*|kill.*|stopped|abort.*|deleted",
    "FAILED": "f|fail.*|error|exit",
    "TIMEOUT": "to|timed?.?out",
    "NODE_FAIL": "nf",
    "PREEMPTED": "pr|evict.*|interrupted",
    "BOOT_FAIL": "bf",
    "DEADLINE": "dl",
    "OUT_OF_MEMORY": "oom.*",
}
_UNIT_WORDS = {
    "milliseconds": "ms",
    "seconds": "s|secs?|seconds",
    "minutes": "mins?|minutes",
    "hours": "h|hrs|hours",
    "days": "days",
}


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])(?!B\b)", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def likely_columns(header: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each field with the names that may be for it, the likeliest first. What was granted goes before what was asked."""
    for field, patterns in _PATTERNS.items():
        ranked = []
        for place, name in enumerate(header):
            words = words_of(name)
            core = "".join(word for word in words if not _FILLER.fullmatch(word))
            core = core or ("id" if words[:1] == ["job"] and not {"time", "date"} & set(words) else "")
            core = "length" if words in (["seconds"], ["minutes"], ["hours"]) else core
            # gpu_time and cpu_hours count no devices.
            if field in ("cpus", "gpus", "gpu_share", "nodes") and _TIME_WORDS & set(words):
                continue
            ranks = [rank for rank, pattern in enumerate(patterns) if re.fullmatch(pattern, core)]
            is_milli = "milli" in words
            if ranks and not (field == "gpu_share" and core in ("gpu", "gpus") and not is_milli):
                is_asked = any(word.startswith("req") for word in words)
                ranked.append((ranks[0], is_asked, is_milli, place, name))
        yield field, [name for *_, name in sorted(ranked)]


def named_time_unit(name: str) -> str | None:
    for unit, pattern in _UNIT_WORDS.items():
        if any(re.fullmatch(pattern, word) for word in words_of(name)):
            return unit
    return None


def likely_size_unit(largest: float) -> str:
    return "GiB" if largest < 2000 else "MiB" if largest < 1e8 else "bytes"


def likely_state(text: str) -> str | None:
    for number, (state, pattern) in enumerate(_STATE_WORDS.items()):
        if re.fullmatch(f"{number}|{pattern}", text.lower()):
            return state
    return None

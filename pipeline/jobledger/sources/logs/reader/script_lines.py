"""Single lines that prologs and job scripts write: starts and ends, #SBATCH options and SLURM_* variables."""

import re
from collections.abc import Iterator

from jobledger.sources.logs.reader.excerpt import Excerpt, Line
from jobledger.sources.logs.reader.facts import Fact, Finding, Rank
from jobledger.sources.logs.reader.gpu_names import named_gpu
from jobledger.sources.logs.reader.values import (
    LIVE_STATES,
    add_gres,
    add_job_id,
    add_nodes,
    as_gres,
    gpu_list,
    parse_count,
    parse_name,
    parse_seconds,
    parse_state,
    parse_time,
)

# Decoration, and tags such as [INFO], before a line's first word.
_LEAD = r"[^\w\[]*(?:\[[^\]]{0,40}\]\W*)*"
_JOB = r"(?:(?:slurm |batch )?(?:job|script)(?: #?(?P<id>\d[\d_]*))?|[\w/.-]+\.(?:sh|sbatch|slurm))"
_WHEN = r"(?: successfully)?(?: on [\w.-]+){0,3}(?: at| on| time| date|(?=\s*[:=]))[\s:=]+(?P<time>.*)"
_ENDED = "(?:finished|completed|ended|done|end)"
# The style, field and rank of each kind of line. "stage" lines may as well be about a part of the job.
_MOMENTS = [
    (style, name, rank, re.compile(_LEAD + pattern, re.I))
    for style, name, rank, pattern in [
        ("prolog", "start", Rank.SNAPSHOT, r"begin slurm prologu?e?: (?P<time>.*)"),
        ("epilog", "end", Rank.SNAPSHOT, r"begin slurm epilogu?e?: (?P<time>.*)"),
        ("job_start", "start", Rank.SCRIPT, rf"start(?:ing|ed) (?:taskprologue of )?{_JOB}{_WHEN}"),
        ("job_start", "start", Rank.SCRIPT, rf"{_JOB} (?:start(?:ed|ing|s)?|began){_WHEN}"),
        ("job_start", "start", Rank.SCRIPT, r"start (?P<id>\d{4,}): (?P<time>.*)"),
        ("job_end", "end", Rank.SCRIPT, rf"{_JOB} {_ENDED}{_WHEN}"),
        ("job_end", "end", Rank.SCRIPT, rf"(?:finished|ending|completed) {_JOB}{_WHEN}"),
        ("job_end", "end", Rank.SCRIPT, r"end (?P<id>\d{4,}): (?P<time>.*)"),
        ("stage_start", "start", Rank.PROGRAM, rf"start(?:ed|ing)?{_WHEN}"),
        ("stage_end", "end", Rank.PROGRAM, rf"{_ENDED}{_WHEN}"),
    ]
]
_DURATIONS = [
    (rank, re.compile(pattern, re.I))
    for rank, pattern in [
        (
            Rank.SCRIPT,
            rf"^{_LEAD}{_JOB} (?:{_ENDED}\b.{{0,60}}? (?:in|after)|took|ran for) (?P<duration>\d.*)",
        ),
        (
            Rank.SCRIPT,
            rf"^{_LEAD}(?:total )?job (?:elapsed(?: time)?|run ?time|duration|wall ?time) *[:=] *(?P<duration>\d.*)",
        ),
        (Rank.SCRIPT, r"\b(?-i:Elapsed) *: *(?P<duration>(?:\d+-)?\d+:\d+:\d+)\b"),
    ]
]
_PROGRESS = re.compile(r"\b(?:epoch|step|iter|iteration|batch|eta|remaining)\b|%|it/s|\d/\d", re.I)
_STATE = re.compile(r"\b(?:Job ?)?State *: *([A-Z_]+)")
# A count may follow its letter at once, as in -N2.
_OPTION = re.compile(r"(?<![\w-])(--[a-z-]+|-[NnpAJCG])(?:=| +|(?<=-[NnG])(?=\d))[\"']?([^\s\"']+)")
_SBATCH = re.compile(r"\bsbatch +-")
_OWN_COMMAND = re.compile(r"(?:submit ?line|command(?: line)?|submitted (?:with|as))\W+(?:\S*/)?sbatch", re.I)
_VARIABLE = re.compile(r"\bSLURM_([A-Z_]+)(?: *= *|: +)[\"']?([^\s\"'|$]+)")
_SETTINGS = {
    setting: meaning
    for meaning, settings in {
        "id": "JOB_ID JOBID",
        "array_job_id": "ARRAY_JOB_ID",
        "array_task_id": "ARRAY_TASK_ID",
        "job_name": "--job-name -J JOB_NAME",
        "partition_name": "--partition -p JOB_PARTITION",
        "account": "--account -A JOB_ACCOUNT",
        "user_name": "JOB_USER",
        "cluster": "CLUSTER_NAME",
        "nodes": "--nodes -N JOB_NUM_NODES NNODES JOB_NODELIST NODELIST",
        "gres": "--gres",
        "gpu_count": "--gpus -G GPUS",
        "gpus_per_node": "--gpus-per-node GPUS_PER_NODE GPUS_ON_NODE",
        "gpu_indexes": "JOB_GPUS",
        "gpus_per_task": "--gpus-per-task GPUS_PER_TASK",
        "task_count": "--ntasks -n NTASKS",
        "tasks_per_node": "--ntasks-per-node NTASKS_PER_NODE",
        "constraint": "--constraint -C",
    }.items()
    for setting in settings.split()
}


def read_moment(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    for style, name, rank, pattern in _MOMENTS:
        if (found := pattern.match(line.text)) and (time := parse_time(found["time"])):
            finding = Finding(style, line.offset, line.end_offset)
            finding.add(name, time, rank, line.text)
            add_job_id(finding, found.groupdict().get("id") or "", Rank.SCRIPT, line.text)
            yield finding
            return


def read_duration(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    for rank, pattern in _DURATIONS:
        if (found := pattern.search(line.text)) and not _PROGRESS.search(line.text):
            finding = Finding("duration", line.offset, line.end_offset)
            finding.add("elapsed", parse_seconds(found["duration"]), rank, line.text)
            yield finding
            return


def read_state(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    state = (found := _STATE.search(line.text)) and parse_state(found[1])
    if state and state not in (*LIVE_STATES, "PENDING"):
        finding = Finding("state", line.offset, line.end_offset)
        finding.add("state", state, Rank.SCRIPT, line.text)
        yield finding


def read_options(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    # A job that runs sbatch, or says how to, speaks of another job.
    is_of_another = _SBATCH.search(line.text) and not _OWN_COMMAND.search(line.text)
    if "##SBATCH" not in line.text and "# #SBATCH" not in line.text and not is_of_another:
        yield Finding("options", line.offset, line.end_offset, option_facts(line.text))


def option_facts(line: str) -> list[Fact]:
    """Other programs have --nodes and --gpus too, and srun's options may be for a part of the job."""
    options = _OPTION.findall(line)
    if "#SBATCH" not in line:
        is_for_slurm = "sbatch" in line or "--gres" in line or line.lstrip().startswith("--nodes=")
        options = [
            (option, value)
            for option, value in options
            if option in ("--gres", "--partition", "--gpus-per-node")
            or (is_for_slurm and option.startswith("--"))
        ]
    finding = Finding("options", 0, 0)
    for option, value in options:
        add_setting(finding, option, value, Rank.HINT if "srun " in line else Rank.REQUEST, line)
    return finding.facts


def read_variables(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    """Slurm sets these from what it granted, so they beat the options."""
    finding = Finding("variables", line.offset, line.end_offset)
    for name, value in _VARIABLE.findall(line.text):
        add_setting(finding, name, value.rstrip(",;"), Rank.SNAPSHOT, line.text)
    yield finding


def add_setting(finding: Finding, setting: str, value: str, rank: Rank, line: str) -> None:
    match meaning := _SETTINGS.get(setting):
        case "id":
            add_job_id(finding, value, rank, line)
        case "array_job_id":
            finding.add(meaning, value if value.isdecimal() else None, rank, line)
        case "array_task_id" | "task_count" | "tasks_per_node":
            finding.add(meaning, parse_count(value), rank, line)
        case "job_name":
            finding.add(meaning, value, rank, line)
        case "partition_name" | "account" | "user_name" | "cluster":
            finding.add(meaning, parse_name(value), rank, line)
        case "nodes":
            add_nodes(finding, value, rank, line)
        case "gres":
            add_gres(finding, "gpus_per_node", value, rank, line)
        case "gpu_count" | "gpus_per_node" | "gpus_per_task":
            add_gres(finding, meaning, as_gres(value), rank, line)
        case "gpu_indexes" if re.fullmatch(r"\d+(,\d+)*", value):
            finding.add("gpus_per_node", len(set(value.split(","))), rank, line)
    if setting in ("--partition", "--constraint", "-p", "-C") and (name := named_gpu(value)):
        finding.add("gpu_names", gpu_list({name: 1}), Rank.HINT, line)

"""Weights & Biases: wandb-metadata.json and wandb-summary.json."""

import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path, PurePosixPath
from typing import Any

from jobledger.formats.dates import parse_moment
from jobledger.sources.logs.reader.facts import Finding, Rank
from jobledger.sources.logs.reader.programs import trainer_mark
from jobledger.sources.logs.reader.runs import Log
from jobledger.sources.logs.reader.script_lines import add_setting
from jobledger.sources.logs.reader.values import gpu_list
from jobledger.sources.logs.run_folders import wandb_start
from jobledger.sources.logs.trackers.documents import as_log, mapping, number, read_json, text

# What was granted comes before what was asked for.
_SLURM_KEYS = (
    "job_id",
    "jobid",
    "array_job_id",
    "array_task_id",
    "job_name",
    "job_partition",
    "job_account",
    "job_user",
    "cluster_name",
    "job_num_nodes",
    "nnodes",
    "job_nodelist",
    "gpus_on_node",
    "job_gpus",
    "gpus",
    "gpus_per_node",
    "gpus_per_task",
    "ntasks",
)
_ZONE_STEP = timedelta(minutes=15)


def read_metadata(path: Path) -> Log:
    values, finding = read_json(path), Finding("tracker", 0, 0)
    if (moment := parse_moment(text(values.get("startedAt")))) and moment.month_first:
        start = _in_local_zone(moment.month_first, wandb_start(path))
        finding.add(
            "start", start.isoformat(timespec="seconds"), Rank.SCRIPT, f"startedAt: {values['startedAt']}"
        )
    slurm = mapping(values.get("slurm"))
    for key in _SLURM_KEYS:
        add_setting(
            finding, key.upper(), text(slurm.get(key)), Rank.SNAPSHOT, f"slurm.{key}: {slurm.get(key)}"
        )
    if parent := finding.get("array_job_id"):
        task = finding.get("array_task_id")
        finding.add("task_id", task and f"{parent.value}_{task.value}", Rank.SNAPSHOT, parent.line)
    add_setting(
        finding,
        "JOB_GPUS",
        text(slurm.get("step_gpus")),
        Rank.SNAPSHOT,
        f"slurm.step_gpus: {slurm.get('step_gpus')}",
    )
    program = PurePosixPath(text(values.get("program")).replace("\\", "/")).name
    finding.add("program", program, Rank.HINT, f"program: {program}")
    name, count = text(values.get("gpu")).strip("[]"), number(values.get("gpu_count"), 64)
    if name:
        line = f"gpu: {name}, gpu_count: {values.get('gpu_count')}"
        # The count is that of the machine, which is the run's only if it is one.
        finding.add("gpu_types", gpu_list({name: 1}), Rank.SCRIPT, line)
        finding.add("gpus_listed", count and int(count), Rank.SCRIPT, line)
        finding.add("gpus_seen", 1 if count == 1 else None, Rank.SCRIPT, line)
        finding.add("machine", _only_card(values) if count == 1 else None, Rank.SCRIPT, "")
    return as_log(finding)


def _only_card(values: dict[str, Any]) -> str:
    """What runs on the same card have in common. A cluster's node shows each job one card, but not the same one."""
    cards = values.get("gpu_nvidia")
    is_desktop = re.search("windows|microsoft", text(values.get("os")), re.I)
    uuid = text(mapping(cards[0]).get("uuid")) if isinstance(cards, list) and cards else ""
    return uuid or (text(values.get("host")) if is_desktop else "")


def read_summary(path: Path) -> Log:
    values, finding = read_json(path), Finding("tracker", 0, 0)
    whole, logged = number(mapping(values.get("_wandb")).get("runtime")), number(values.get("_runtime"))
    if seconds := whole or logged:
        finding.add(
            "tracked_seconds",
            round(seconds),
            Rank.SCRIPT,
            f"{'_wandb.runtime' if whole else '_runtime'}: {seconds}",
        )
    if seconds and logged and (last_epoch := number(values.get("_timestamp"), 1e10)):
        # When the run's clock stood at zero, which tells whether it includes the time before a resume.
        finding.add("clock_epoch", round(last_epoch - min(seconds, logged)), Rank.SCRIPT, "")
    if trained := number(values.get("train_runtime", values.get("train/train_runtime"))):
        finding.add("mark", trainer_mark(trained), Rank.PROGRAM, "")
    return as_log(finding)


def _in_local_zone(start: datetime, local_start: datetime | None) -> datetime:
    """startedAt is UTC and the folder's name is local time, so together they give the zone of the run's logs."""
    start = start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC)
    offset = local_start - start.replace(tzinfo=None) if local_start else timedelta()
    is_zone = abs(offset) < timedelta(hours=15)
    return start.astimezone(timezone(round(offset / _ZONE_STEP) * _ZONE_STEP)) if is_zone else start

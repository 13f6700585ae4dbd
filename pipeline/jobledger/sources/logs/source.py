import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from jobledger.config import Settings
from jobledger.config.section import Section
from jobledger.gpus.site import SiteGpus
from jobledger.ingest.discover import path_text
from jobledger.ingest.signs import Sign
from jobledger.ingest.source import Inputs, Source
from jobledger.sources.logs.status import log_findings, log_lines
from jobledger.store.manifest import Manifest
from jobledger.store.schema import columns

LOG_PATTERN_GROUPS = (
    *("job_id", "job_name", "cluster", "user", "account", "partition", "state", "start", "end", "elapsed"),
    *("elapsed_seconds", "nodes", "tres", "gpu_model", "gpu_count", "gpus_per_node"),
)


def _checked_log_pattern(pattern: str) -> str:
    try:
        groups = set(re.compile(pattern.encode()).groupindex)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if not groups or groups - set(LOG_PATTERN_GROUPS):
        raise ValueError(
            f"{pattern!r} needs groups such as (?P<elapsed>...), named {', '.join(LOG_PATTERN_GROUPS)}"
        )
    return pattern


_LOG_NAME = re.compile(
    r"(slurm-\d.*|.*\d{4}.*)\.(out|err)(\.gz)?|.*[-_](?!20\d{6}\.)\d{5,9}\.log|.*\.[oe]\d{3,}"
    r"|.*\.(sbatch|slurm|wandb)|trainer_state\.json|wandb-\w+\.json|emissions.*\.csv"
)


class LogSettings(Section):
    patterns: list[Annotated[str, AfterValidator(_checked_log_pattern)]] = Field(default=[])
    assume_gpus: dict[str, str] = Field(default={})
    phase_per_folder: bool = False


def with_log_settings(settings: Settings, **changes: Any) -> Settings:
    return settings.model_copy(update={"logs": settings.section(LogSettings).model_copy(update=changes)})


def _inputs(manifest: Manifest, settings: Settings) -> Inputs:
    own = settings.section(LogSettings)
    gpus = SiteGpus(settings) if own.assume_gpus else None
    assumptions = [
        {
            "path": path_text(os.path.realpath(path)).rstrip("/"),
            "assumed_gpus": gpus.assumed("logs.assume_gpus", text),
        }
        for path, text in own.assume_gpus.items()
        if gpus
    ]
    return {
        "site_log_assumptions": (columns(varchar="path assumed_gpus"), assumptions),
        "site_logs": (columns(boolean="phase_per_folder"), [own.model_dump(include={"phase_per_folder"})]),
    }


SOURCE = Source(
    name="logs",
    flag_help="A job log, a project's folder or a glob.",
    example_path="/scratch/project/logs",
    sign=Sign("a job's log", lambda path, head: bool(_LOG_NAME.fullmatch(path.name)), is_loose=True),
    asset="raw_logs",
    description="What each log, job script and tracker says of its runs, with the line that says it.",
    raw_tables={"log_facts": columns(integer="reading_id run_number rank", varchar="field value evidence")},
    loader="jobledger.sources.logs.load:log_load",
    settings=LogSettings,
    template=Path(__file__).with_name("settings.toml"),
    inputs=_inputs,
    summary=log_lines,
    findings=log_findings,
)

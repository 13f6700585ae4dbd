import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from jobledger.config import Settings
from jobledger.config.section import Section
from jobledger.ingest.signs import Sign
from jobledger.ingest.source import Inputs, JobIds, Source
from jobledger.store.manifest import Manifest
from jobledger.store.schema import columns

GPU_RESOURCES = ("ngpus", "gpus", "gpu", "ngpus_physical", "ngpus_excl_p", "ngpus_excl_t", "ngpus_shared")
GPU_TYPE_RESOURCES = ("gpu_type", "gputype", "gpu_model", "gpu_name", "gmodel", "accelerator_model")

_SIGN = re.compile(
    r"^[ \t]*(?:"
    r"(?:[^\s;]*:)?\d[\d/.T -]{7,12}:[\d:]{2,5}(?: [AP]M)?;[A-Za-z];[^;\s]+;"
    r'|"(?:JOB|EVENT)_[A-Z_]+" "[\d.]+" \d'
    r'|\{(?=.*"job_number" ?:).*"qname" ?:'
    r"|(?:[^:\n]*:){5}\d+:[^:\n]*:-?\d+(?::[\d.e+-]+){23}:"
    r"|# DO NOT MODIFY THIS FILE MANUALLY"
    r")",
    re.MULTILINE,
)
_SIGN_LINES = 50

ResourceName = Annotated[str, Field(pattern=r"^[\w.-]+$")]


class WholeNode(Section):
    cpu_count: int | None = Field(default=None, ge=1, le=100_000)
    gpu_count: int | None = Field(default=None, ge=0, le=1000)


class SchedulerSettings(Section):
    account_from: list[Literal["account", "project", "group"]] = Field(default=["account", "project"])
    gpu_resources: list[ResourceName] | None = None
    gpu_type_resources: list[ResourceName] = Field(default=[])
    gridengine_gpus_per: Literal["job", "slot"] | None = None
    lsf_gpus_per: Literal["host", "task"] | None = None
    lsf_memory_per: Literal["job", "host", "task"] | None = None
    lsf_memory_unit: Literal["KB", "MB", "GB", "TB"] = "MB"
    count_shared_gpus: bool | None = None
    count_exclusive_as_listed: bool = False
    whole_nodes: dict[str, WholeNode] = Field(default={})


def _inputs(manifest: Manifest, settings: Settings) -> Inputs:
    own = settings.section(SchedulerSettings)
    site_names = [name.lower() for name in own.gpu_resources or []]
    row = own.model_dump(exclude={"whole_nodes"}) | {
        "gpu_resources": [*site_names, *GPU_RESOURCES],
        "usual_gpu_resources": GPU_RESOURCES,
        "are_gpu_resources_set": own.gpu_resources is not None,
        "gpu_type_resources": [*map(str.lower, own.gpu_type_resources), *GPU_TYPE_RESOURCES],
    }
    lists = ("account_from", "gpu_resources", "usual_gpu_resources", "gpu_type_resources")
    schema = {name: ["varchar"] for name in lists} | columns(
        varchar="gridengine_gpus_per lsf_gpus_per lsf_memory_per lsf_memory_unit",
        boolean="are_gpu_resources_set count_shared_gpus count_exclusive_as_listed",
    )
    return {
        "site_schedulers": (schema, [row]),
        "site_whole_nodes": (
            columns(varchar="queue", integer="cpu_count gpu_count"),
            [{"queue": queue, **node.model_dump()} for queue, node in own.whole_nodes.items()],
        ),
    }


def _fits(path: Path, head: str) -> bool:
    lines = head.replace("\xa0", " ").lstrip().split("\n", _SIGN_LINES)[:_SIGN_LINES]
    return any(map(_SIGN.match, lines))


SOURCE = Source(
    name="schedulers",
    shares="jobs",
    flag_help="An accounting file of PBS, Torque, LSF or Grid Engine.",
    sign=Sign("an accounting file of PBS, Torque, LSF or Grid Engine", _fits),
    asset="raw_schedulers",
    description="Every record of PBS, Torque, LSF and Grid Engine, with the lines that were rejected.",
    raw_tables={
        # kind is end, requeue, start, task (a part of a parallel job) or other. fields.py says how resources are written.
        "scheduler_records": columns(
            integer="reading_id cpu_count node_count requested_cpu_count requested_node_count exit_status exit_reason",
            bigint="line submit_epoch eligible_epoch start_us end_us time_limit_seconds",
            double="cpu_seconds peak_memory_bytes job_memory_bytes cpu_memory_bytes reserved_memory",
            boolean="has_run is_failed is_exclusive shares_gpus",
            varchar="scheduler kind JobId task stamp job_name user_name unix_group account project queue node_list "
            "held_resources chunk_resources job_resources bad_cell text",
        )
    },
    job_ids=JobIds(
        "scheduler_records",
        job_id="concat_ws('_', JobId, task)",
        raw_id="if(task is null, JobId, null)",
        is_loose="false",
    ),
    lists_every_job_as=("pbs", "torque", "lsf", "gridengine"),
    loader="jobledger.sources.schedulers.load:SchedulerLoad",
    settings=SchedulerSettings,
    template=Path(__file__).with_name("settings.toml"),
    inputs=_inputs,
)

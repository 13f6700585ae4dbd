import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from jobledger.config import Settings
from jobledger.config.section import Section
from jobledger.ingest.signs import Sign, has_line
from jobledger.ingest.source import Inputs, Source
from jobledger.sources.monitor.reader.fields import ALLOCATIONS, MEASURES
from jobledger.store.manifest import Manifest
from jobledger.store.schema import columns

MonitorField = Literal[
    "time",
    "elapsed_seconds",
    "job_id",
    "hostname",
    "gpu_index",
    "gpu_name",
    "gpu_util_percent",
    "gpu_memory_mib",
    "gpu_memory_total_mib",
    "power_watts",
    "temperature_celsius",
    "cpu_percent",
    "memory_mib",
    "node_memory_mib",
    "node_memory_percent",
    "ignore",
]


class MonitorSettings(Section):
    columns: dict[str, MonitorField] = Field(default={})
    unindexed_gpus: int | None = Field(default=None, ge=1, le=64)
    gap_intervals: float = Field(default=10, ge=1)
    gap_seconds: float = Field(default=60, ge=0)


def _inputs(manifest: Manifest, settings: Settings) -> Inputs:
    gaps = settings.section(MonitorSettings).model_dump(include={"gap_intervals", "gap_seconds"})
    return {"site_sample_gaps": (dict.fromkeys(gaps, "double"), [gaps])}


def _has_samples(path: Path, head: str) -> bool:
    """A job's log may begin with such a header too, but does not go on with rows of numbers."""
    header = r"(?i)(?!.*--query).{0,400}(utilization\.gpu|power\.draw|gpu_util\w*[,;\t]|process_cpu_percent)"
    others = r"# *(Date +)?(Time +)?gpu +(pwr|pid|sm)\b|#Entity +[A-Z]|\d{4}/\d\d/\d\d [\d:.]+, .*\d (%|MiB|W)(,|$)"
    lines = [line for line in head.split("\n", 200)[:200] if line.strip()]
    rows = [line for line in lines if len(re.findall(r"(?:^|[,;\t]| {2})[ \"]*\d", line[:400])) > 1]
    return len(rows) * 2 >= len(lines) - 1 and (has_line(header)(path, head) or has_line(others)(path, head))


SOURCE = Source(
    name="monitor",
    flag_help="A monitor file, a folder or a glob.",
    example_path="/scratch/project/monitor",
    sign=Sign("a monitor file", _has_samples),
    asset="raw_monitor",
    description="Every sample of every monitor file, for each GPU, with the lines that were rejected.",
    raw_tables={
        "monitor_runs": columns(
            integer="reading_id run_number gpu_count",
            varchar="job_id possible_id job_name hostname clock",
            bigint="sample_count first_ms span_ms usual_interval_ms",
            double=" ".join(ALLOCATIONS),
            boolean="clocks_went_back",
        )
        | {"gpu_names": ["varchar"]},
        "monitor_samples": columns(
            integer="reading_id run_number sample_number gpu_index",
            bigint="offset_ms interval_ms",
            double=" ".join(MEASURES),
            boolean="leads_moment",
        ),
    },
    loader="jobledger.sources.monitor.load:monitor_load",
    settings=MonitorSettings,
    template=Path(__file__).with_name("settings.toml"),
    inputs=_inputs,
)

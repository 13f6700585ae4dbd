from pathlib import Path

from pydantic import Field

from jobledger.config import CommandLine
from jobledger.config.section import Rate, Section
from jobledger.ingest.source import Source
from jobledger.sources.sacct.events.source import SOURCE as EVENTS
from jobledger.sources.sacct.source import RAW_TABLES
from jobledger.store.schema import columns


class PullSettings(Section):
    enabled: bool = False
    sacct_command: CommandLine = "sacct"
    look_back_days: int = Field(default=2, ge=0)
    window_days: int = Field(default=7, ge=1)
    timeout_seconds: float = Field(default=900, gt=0)
    retries: int = Field(default=2, ge=0, le=10)
    retry_wait_seconds: Rate = 3


SOURCE = Source(
    name="pull",
    flag_help="Ask sacct for what is missing, or for the days from --from to --to.",
    asset="raw_pull",
    description="The jobs and steps that sacct shows for each day, the nodes that sinfo lists, and their events. "
    "A run without a partition catches up on whatever is missing; one with partitions asks for those days.",
    is_daily=True,
    raw_tables={
        **RAW_TABLES,
        **EVENTS.raw_tables,
        "sinfo_nodes": columns(
            integer="reading_id cpu_count",
            bigint="recorded_epoch",
            varchar="cluster hostname partition_name gres features",
        ),
        "pulled_digests": columns(integer="reading_id", bigint="digest"),
    },
    loader="jobledger.sources.sacct.pull.load:PullLoad",
    settings=PullSettings,
    template=Path(__file__).with_name("settings.toml"),
)

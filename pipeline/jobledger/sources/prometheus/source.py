from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from jobledger.config import Settings
from jobledger.config.section import Rate, Section
from jobledger.ingest.source import Inputs, Source
from jobledger.sources.prometheus.exporters import MEASURES
from jobledger.sources.prometheus.status import findings, summary
from jobledger.store.manifest import Manifest
from jobledger.store.schema import columns


def checked_url(url: str) -> str:
    """The message does not repeat the URL, which may hold a secret."""
    if "@" in url or "?" in url:
        raise ValueError(
            "the URL is stored, so it may hold no user, password or query; see token_file and user"
        )
    try:
        parts = urlsplit(url)
        is_sound = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.fragment
        )
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ValueError("give a URL such as http://prometheus:9090")
    return url.rstrip("/").removesuffix("/api/v1")


class Server(Section):
    url: Annotated[str, AfterValidator(checked_url)]
    selector: str = ""
    cluster: str | None = None
    token_variable: str = "JOBLEDGER_PROMETHEUS_TOKEN"
    token_file: Path | None = None
    user: str | None = None
    job_label: str | None = None
    host_label: str | None = None
    step_seconds: Literal[60, 300, 900] = 300
    look_back_days: int = Field(default=15, ge=1, le=3660)
    timeout_seconds: float = Field(default=150, gt=0)
    retries: int = Field(default=2, ge=0, le=10)
    retry_wait_seconds: Rate = 3


class PrometheusSettings(Server):
    url: Annotated[str, AfterValidator(checked_url)] = ""
    servers: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], Server] = Field(default={})

    @property
    def enabled(self) -> bool:
        return bool(self.url or self.servers)

    def named_servers(self) -> dict[str, Server]:
        return ({name_of(self.url): self} if self.url else {}) | self.servers


def name_of(url: str) -> str:
    """Of a server that the settings give no name."""
    return url.partition("://")[2]


def _inputs(manifest: Manifest, settings: Settings) -> Inputs:
    servers = settings.section(PrometheusSettings).named_servers()
    rows = [{"server": name, "cluster": each.cluster} for name, each in servers.items() if each.cluster]
    return {"site_prometheus_servers": (columns(varchar="server cluster"), rows)}


SOURCE = Source(
    name="prometheus",
    flag_help="Ask this Prometheus for the GPU metrics that are missing, or for the days from --from to --to.",
    takes_url=True,
    asset="raw_prometheus",
    description="The means and peaks of every GPU's metrics in Prometheus, in steps of some minutes. "
    "A run without a partition catches up on whatever is missing; one with partitions asks for those days.",
    is_daily=True,
    raw_tables={
        "prometheus_series": columns(
            integer="reading_id series_number exporter_rank gpu_index",
            bigint="from_epoch to_epoch",
            varchar="digest server exporter given_cluster cluster_label hostname job_id device_key mig_slice "
            "mig_profile gpu_name labels",
            boolean="is_sm_activity",
        ),
        "prometheus_samples": columns(
            integer="reading_id series_number step_seconds sample_count",
            bigint="to_epoch",
            boolean="is_shared",
            double=" ".join(["scrape_seconds", *MEASURES]),
        ),
    },
    dated_tables=("prometheus_series", "prometheus_samples"),
    loader="jobledger.sources.prometheus.load:PrometheusLoad",
    settings=PrometheusSettings,
    template=Path(__file__).with_name("settings.toml"),
    inputs=_inputs,
    summary=summary,
    findings=findings,
)

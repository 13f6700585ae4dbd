"""Debian's Prometheus on 127.0.0.1, filled with promtool. The system tests use it too."""

import socket
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import urllib3


@contextmanager
def real_prometheus(folder: Path, open_metrics: Iterable[str], *flags: str) -> Iterator[str]:
    """Yields its URL."""
    with (folder / "samples.txt").open("w") as file:
        file.writelines(open_metrics)
    (folder / "prometheus.yml").write_text("global: {}\n")
    fill = [
        "promtool",
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        "--max-block-duration=54h",
        "samples.txt",
        "data",
    ]
    subprocess.run(fill, cwd=folder, check=True, capture_output=True)
    (folder / "samples.txt").unlink()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--storage.tsdb.retention.time=30y",
    ]
    with (folder / "log.txt").open("w") as log:
        server = subprocess.Popen(
            ["prometheus", *options, f"--web.listen-address={address}", *flags], cwd=folder, stderr=log
        )
    try:
        patient = urllib3.Retry(total=300, status_forcelist=[503], backoff_factor=0.05, backoff_max=0.2)
        urllib3.request("GET", f"http://{address}/-/ready", retries=patient)
        yield f"http://{address}"
    finally:
        server.kill()
        server.wait()

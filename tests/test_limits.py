"""Input past each limit of docs/limits.md is refused by the real command, under a cap on memory and time."""

import gzip
import resource
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from helpers import NEW_YORK, export_text, smi_text
from jobledger import connect

MIB = 1 << 20


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4096 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    command = [sys.executable, "-m", "jobledger", *map(str, arguments)]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=300)


def test_every_source_past_its_limits(ledger, archive):
    bomb = gzip.compress(b"\n" * 64 * MIB) * 200
    ledger.write(export_text({}).encode() + b"x" * 70 * MIB, "sacct/line.txt")
    ledger.write(gzip.compress(export_text({}).encode()) + bomb, "sacct/bomb.gz")
    ledger.write(pa.compress(b"x\n" * 64 * MIB, "zstd", asbytes=True), "sacct/bomb.zst")
    ledger.write('{"jobs": [' + "[" * 100_000, "sacct/deep.json")
    rows = [
        {"JobID": "1", "Elapsed": "10000-00:00:00"},
        {
            "JobID": "2_[1-4000000000]",
            "State": "PENDING",
            "Start": "Unknown",
            "End": "Unknown",
            "Elapsed": "00:00:00",
        },
        {"JobID": "3", "NodeList": "g[1-999999999]"},
        {"JobID": "4", "Elapsed": "", "End": "2099-01-01T00:00:00"},
    ]
    ledger.write(export_text(*rows), "sacct/values.txt")
    ledger.write(smi_text([1]).encode() + b"1" * 70 * MIB, "monitor/line.csv")
    ledger.write(gzip.compress(smi_text([1]).encode()) + bomb, "monitor/bomb.csv.gz")
    ledger.write(gzip.compress(b"x" * 64 * MIB) * 200, "logs/slurm-9.out.gz")
    archive.add(11)
    archive.add(12)
    first, second = sorted(archive.root.rglob("data.json.gz"))
    first.write_bytes(bomb)
    second.write_bytes(gzip.compress(b'{"flops_any": {"node": {"x": ' + b"[" * 100_000))
    ledger.write('[gpus.nodes]\ng1 = "h100"', "jobledger.toml")

    finished = capped(
        "run",
        *(f"--{kind}={kind}" for kind in ("sacct", "logs", "monitor", "archive")),
        "--timezone",
        NEW_YORK,
        "--workers=1",
    )
    lines = finished.stderr.splitlines()
    for name, cause in {
        **dict.fromkeys(["line.txt", "line.csv"], "a line of more than 64 MiB"),
        **dict.fromkeys(["bomb.gz", "bomb.zst", "bomb.csv.gz", "slurm-9.out.gz"], "over 500 times its size"),
        **{"deep.json": "not one whole JSON", "/011/": "more than 768 MiB", "/012/": "is not valid"},
    }.items():
        assert any(name in line and cause in line for line in lines), (name, finished.stderr)
    assert "For these 2: maximum recursion depth" in finished.stderr
    with connect() as connection:
        assert connection.sql(
            "select task_count, gpu_hours from jobs where source = 'sacct' order by job_id"
        ).fetchall() == [(1, 2), (4_000_000_000, 0), (1, 2), (1, None)]
        assert (
            "is not a duration"
            in connection.sql("select reason from corrections where job_id = '1'").fetchall()[0][0]
        )
    assert "PENDING: 4000000000" in capped("seff-array", "2", "--sacct", "sacct/values.txt").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[gpus.nodes]\n"g[1-999999999]" = "h100"', "at most 1,000,000 hosts"),
        ("a = " + "[" * 100_000, "recursion"),
    ],
    ids=["hosts", "depth"],
)
def test_settings_past_their_limits(text, cause):
    Path("jobledger.toml").write_text(text)
    finished = capped("run")
    assert finished.returncode == 2 and cause in finished.stderr

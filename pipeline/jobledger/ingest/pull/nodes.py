"""What sinfo says of the nodes."""

import pyarrow as pa
import xxhash

from jobledger.ingest.slurm import Slurm, SlurmError
from jobledger.store.parts import arrow_table

_TEXTS = ("hostname", "partition_name", "gres", "features")
_SCHEMA = pa.schema(
    {"recorded_epoch": pa.int64(), "cpu_count": pa.int32(), **dict.fromkeys(_TEXTS, pa.string())}
)


def ask_nodes(slurm: Slurm, epoch: int) -> tuple[pa.Table, str]:
    """One row for each node and partition, and a digest that tells whether anything has changed."""
    lines = sorted(
        {
            line
            for line in slurm.ask("sinfo", "-a", "-h", "-N", "-o", "%c|%N|%R|%G|%f").splitlines()
            if line.count("|") == 4
        }
    )
    if not lines:
        raise SlurmError("sinfo lists no node")
    rows = [
        {
            "recorded_epoch": epoch,
            "cpu_count": int(cpus) if cpus.isdecimal() else None,
            **dict(zip(_TEXTS, texts, strict=True)),
        }
        for cpus, *texts in (line.split("|") for line in lines)
    ]
    return arrow_table(rows, _SCHEMA), xxhash.xxh3_64_hexdigest("\n".join(lines).encode())

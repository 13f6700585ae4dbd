"""Writes that survive a crash whole or not at all."""

import os
from pathlib import Path


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(finished: Path, target: Path) -> None:
    flush_to_disk(finished)
    finished.replace(target)
    flush_to_disk(target.parent)


def write_atomically(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{target.name}.draft")
    draft.write_bytes(content)
    move_into_place(draft, target)

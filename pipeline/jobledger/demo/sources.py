"""Writes the demo's source files."""

import shutil
from pathlib import Path

from jobledger.demo.generated_sacct import write_export

FOLDER_NAME = "demo-sources"


def write_sacct_exports(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    real, generated = folder / "lab-sacct.txt", folder / "generated-sacct.txt"
    shutil.copyfile(Path(__file__).with_name(real.name), real)
    write_export(generated, job_count=20_000, days=95, user_count=14)
    return [real, generated]

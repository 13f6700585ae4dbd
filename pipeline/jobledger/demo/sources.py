"""Writes the demo's source files."""

import shutil
from datetime import date
from pathlib import Path

from jobledger.demo.generated_archive import write_archive
from jobledger.demo.generated_logs import write_project_logs
from jobledger.demo.generated_monitor import write_job_samples
from jobledger.demo.generated_sacct import write_export

SETTINGS_NAME = "settings.toml"
PROJECT_USER = "user009"
CLOSED_MONTH = date(2025, 9, 1)


def write_late_records(folder: Path) -> dict[str, list[str]]:
    """Three jobs of the month that the demo closes."""
    write_export(
        path := folder / "generated-late-sacct.txt",
        job_count=3,
        days=1,
        user_count=1,
        first_id=900_000,
        days_before=50,
    )
    return {"sacct": [str(path)]}


def write_sources(folder: Path) -> dict[str, list[str]]:
    """Returns the paths of each kind of source."""
    folder.mkdir(parents=True, exist_ok=True)
    real, generated, archive = (
        folder / "lab-sacct.txt",
        folder / "generated-sacct.txt",
        folder / "generated-archive",
    )
    shutil.copyfile(Path(__file__).with_name(real.name), real)
    shutil.copyfile(Path(__file__).with_name(SETTINGS_NAME), folder / SETTINGS_NAME)
    write_export(generated, job_count=20_000, days=95, user_count=14)
    write_archive(archive, job_count=100, days=95, gpu_job_count=30)
    write_project_logs(logs := folder / "generated-logs", generated, user=PROJECT_USER)
    write_job_samples(monitor := folder / "generated-monitor", generated, one_in=12)
    return {
        "sacct": [str(real), str(generated)],
        "logs": [str(logs)],
        "monitor": [str(monitor)],
        "archive": [str(archive)],
    }

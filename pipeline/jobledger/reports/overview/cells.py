"""How the report words a column, and shows its values. The ending of the column's name decides."""

from typing import Any

from jobledger.formats.numbers import format_amount
from jobledger.reports.safe_text import for_terminal

UNKNOWN = "\N{EN DASH}"
_AMOUNTS = ("cost", "amount", "granted", "used", "remaining", "burn_per_day")
_HEADINGS = {
    "user_name": "User",
    "group_name": "Group",
    "partition_name": "Partition",
    "gpu_model": "GPU",
    "gpu_hours": "GPU-hours",
    "h200_hours": "H200-equivalents",
    "cpu_hours": "CPU-hours",
    "rgu_hours": "RGU-hours",
    "capacity_gpu_hours": "Capacity",
    "measured_gpu_hours": "Measured GPU-hours",
    "gpu_efficiency": "GPU efficiency",
    "cpu_efficiency": "CPU efficiency",
    "job_count": "Runs",
    "run_count": "Runs",
    "user_count": "Active users",
    "median_wait_seconds": "Median wait",
    "p90_wait_seconds": "90th percentile",
    "p99_wait_seconds": "99th percentile",
    "started_count": "Started",
    "waiting_count": "Still waiting",
    "abandoned_count": "Abandoned",
    "blocked_count": "Blocked jobs",
    "unstarted_count": "Jobs",
    "unstarted_median_wait_seconds": "Median of the unstarted",
    "queued_gpu_hours": "Queued GPU-hours",
    "waiting_gpu_hours": "Backlog, GPU-hours",
    "abandoned_gpu_hours": "Abandoned GPU-hours",
    "unavailable_gpu_hours": "Down or drained",
    "event_coverage": "Events known for",
    "measured_kwh": "Measured kWh",
    "estimated_kwh": "Estimated kWh",
    "measured_carbon_kg": "Measured kg CO₂e",
    "estimated_carbon_kg": "Estimated kg CO₂e",
}


def heading(column: str, currency: str = "") -> str:
    if column == "cost" and currency:
        return f"Cost, {currency}"
    return _HEADINGS.get(column) or column.replace("_", " ").capitalize()


def is_share(column: str) -> bool:
    return column.endswith(("_efficiency", "occupancy", "_coverage"))


def is_lower_bound(column: str, row: dict[str, Any]) -> bool:
    """Whether it is a wait that counts jobs which had not started."""
    has_unstarted = row.get("waiting_count") or row.get("abandoned_count")
    return bool(has_unstarted and column.endswith("wait_seconds") and row[column] is not None)


def shown(column: str, value: Any) -> str:
    if value is None:
        return "no GPU" if column == "gpu_model" else UNKNOWN
    if not isinstance(value, int | float):
        return for_terminal(str(value))
    if is_share(column):
        return f"{value:.1%}"
    if column.endswith("_seconds"):
        unit, size = ("s", 1) if value < 120 else ("min", 60) if value < 7200 else ("h", 3600)
        return f"{value / size:,.{int(unit == 'h')}f} {unit}"
    if column in _AMOUNTS:
        return format_amount(value)
    if isinstance(value, int) or value >= 100 or value == 0:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 0.1 else f"{value:.2g}"

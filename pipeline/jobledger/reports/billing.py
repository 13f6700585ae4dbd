"""What commands say of charges: what is unpriced, and what has changed since it was billed."""

from jobledger.formats.numbers import counted, format_amount, format_hours
from jobledger.reports.totals import has_table, require_tables
from jobledger.reports.usage import Selection
from jobledger.store.database import Connection

MAX_LINES = 8
NO_GROUP = "(no group)"


def require_billing(connection: Connection) -> None:
    require_tables(connection, "invoice_lines")


def unpriced_lines(connection: Connection, selection: Selection) -> list[str]:
    condition, parameters = selection.where()
    rows = connection.execute(
        f"""
        select
            concat_ws(', ', cluster, 'partition ' || partition_name, gpu_model), cause, count(distinct run_id), min(job_id),
            total(gpu_hours) as gpu_hours, total(cpu_hours) as cpu_hours
        from unpriced_usage where {condition} group by all order by gpu_hours desc, cpu_hours desc, 1, 2
        """,
        parameters,
    ).fetchall()
    lines = [
        f"Usage is unpriced on {place}: {cause} ({counted(count, 'run')}, such as job {job_id}; "
        f"{format_hours(gpu_hours)} GPU-hours, {format_hours(cpu_hours)} CPU-hours)."
        for place, cause, count, job_id, gpu_hours, cpu_hours in rows
    ]
    return _first(lines, "unpriced_usage")


def adjustment_lines(connection: Connection) -> list[str]:
    if not has_table(connection, "invoice_lines"):
        return []
    rows = connection.execute(
        "select usage_month, group_name, amount, unit, cause, run_count, month from invoice_lines "
        "where kind = 'adjustment' and is_draft order by abs(amount) desc, usage_month, group_name, line_number"
    ).fetchall()
    lines = [
        f"{closed} is closed and has changed ({cause}, {counted(count, 'run')}): {group or NO_GROUP} gets an "
        f"adjustment of {format_amount(amount, unit, signed=True)} on its invoice for {month}."
        for closed, group, amount, unit, cause, count, month in rows
    ]
    return _first(lines, "adjustments where closed_in is null")


def _first(lines: list[str], table: str) -> list[str]:
    more = (
        [f'{len(lines) - MAX_LINES:,} more: jobledger sql "from {table}"'] if len(lines) > MAX_LINES else []
    )
    return lines[:MAX_LINES] + more

"""What a warehouse holds, and what in it deserves a look."""

from jobledger.formats.numbers import counted, format_hours
from jobledger.reports.billing import adjustment_lines
from jobledger.reports.totals import ensure_totals
from jobledger.sources.registry import SOURCES
from jobledger.store.database import Connection

MAX_LINES = 8


def ledger_lines(connection: Connection) -> list[str]:
    """One line for each cluster."""
    ensure_totals(connection)
    rows = connection.execute(
        """
        select cluster, timezone, run_count, first_day, last_day, gpu_hours, h200_hours, cpu_hours
        from clusters
        inner join (
            select cluster, sum(job_count) as run_count, total(columns('_hours$')) from usage_by_source group by cluster
        ) using (cluster)
        left join (
            select cluster, min(first_day) as first_day, max(last_day) as last_day from usage_totals group by cluster
        ) using (cluster)
        order by cluster
        """
    ).fetchall()
    return [
        f"Cluster {cluster}: {counted(run_count, 'run')}"
        + (f", {first_day} to {last_day} ({zone})" if first_day else "")
        + f"; {format_hours(gpu)} GPU-hours, {format_hours(h200)} H200-equivalents, {format_hours(cpu)} CPU-hours"
        for cluster, zone, run_count, first_day, last_day, gpu, h200, cpu in rows
    ] or ["The warehouse holds no runs."]


def summary_lines(connection: Connection) -> list[str]:
    return ledger_lines(connection) + [line for source in SOURCES for line in source.summary(connection)]


def broken_site_queries(connection: Connection) -> list[tuple[str, str, str]]:
    return connection.execute(
        "select kind, path, problem from site_queries where problem is not null order by path"
    ).fetchall()


def things_to_look_at(connection: Connection) -> list[str]:
    ensure_totals(connection)
    guessed_zones = connection.execute(
        "select list(cluster order by cluster), timezone from clusters "
        "semi join (from usage_totals where first_day is not null) using (cluster) "
        "where timezone_origin = 'machine' group by timezone order by timezone"
    ).fetchall()
    lines = [
        f"No time zone was given for cluster{'s' * (len(clusters) > 1)} {', '.join(clusters)}, "
        f"so this machine's is used: {zone}. Give --timezone, or set timezone in the settings."
        for clusters, zone in guessed_zones
    ]
    lines += adjustment_lines(connection)
    notices = connection.execute(
        "select cluster, subject, run_count, gpu_hours, message from notices"
    ).fetchall()
    for cluster, subject, run_count, gpu_hours, message in notices[:MAX_LINES]:
        hours = f" ({format_hours(gpu_hours)} GPU-hours)" if gpu_hours else ""
        runs = f" {counted(run_count, 'run')}" if run_count or not subject else ""
        lines.append(f"{cluster}:{runs}{hours}{f' [{subject}]' if subject else ''} {message}.")
    if len(notices) > MAX_LINES:
        lines.append(f'{len(notices) - MAX_LINES} more: jobledger sql "from notices"')
    lines += [line for source in SOURCES for line in source.findings(connection)]
    [(disputed,)] = connection.execute(
        "select count(distinct run_id) from disagreements where source <> other_source"
    ).fetchall()
    if disputed:
        lines.append(
            f'Two sources disagree on {counted(disputed, "run")}: jobledger sql "from disagreements"'
        )
    lines += [
        f"The site's {kind} {path} is broken, and left out: {problem}"
        for kind, path, problem in broken_site_queries(connection)
    ]
    [(reject_count,)] = connection.execute("select count(*) from rejects").fetchall()
    if reject_count:
        lines.append(
            f'{counted(reject_count, "reject")} in all: jobledger sql "select path, line, reason from rejects"'
        )
    return lines

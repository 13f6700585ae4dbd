"""Runs the queries of sql/marts/notify on the published tables, with the settings and the record beside them."""

from datetime import datetime, timedelta
from typing import Any

from jobledger.config.notify import Notify
from jobledger.models.book_tables import SENT_COLUMNS, sent_rows
from jobledger.models.graph import read_sql
from jobledger.models.tables import create_table
from jobledger.reports.formats import records_of
from jobledger.reports.narrow import keep, narrow, narrow_view
from jobledger.store.database import Connection
from jobledger.store.mail_log import MailLog
from jobledger.store.schema import columns

Row = dict[str, Any]

_TEXTS = ["varchar"]
_RULES = (
    columns(
        timestamptz="at_time",
        integer="lookback_days",
        double="cpu_efficiency gpu_memory_share min_unused_cpus min_gpu_hours min_cpu_hours min_gib_hours min_limit_hours",
    )
    | dict.fromkeys(["kinds", "owed_budgets"], _TEXTS)
    | {
        "budget_percents": ["integer"],
        "exempt": dict.fromkeys(["users", "groups", "partitions", "qos"], _TEXTS),
    }
)
# The furthest that a query looks back from the jobs that are due: eight weeks of messages, and four before each.
_CONTEXT = timedelta(weeks=12)
_OWED = columns(varchar="user_name", timestamptz="owed_since")


def supply_inputs(connection: Connection, rules: Notify, log: MailLog, now: datetime) -> None:
    """The record itself is read, since after a kill the table sent_messages is behind it."""
    row = rules.model_dump(include=set(_RULES)) | {"at_time": now, "owed_budgets": log.owed.budgets}
    owed = [{"user_name": user, "owed_since": since} for user, since in log.owed.jobs_since.items()]
    for name, schema, rows in [
        ("notify_rules", _RULES, [row]),
        ("notify_owed", _OWED, owed),
        ("notify_sent", SENT_COLUMNS, sent_rows(log)),
    ]:
        create_table(connection, name, schema, rows, kind="or replace temp table")
    _narrow_to(
        connection, min([now - timedelta(rules.lookback_days), *log.owed.jobs_since.values()]) - _CONTEXT, now
    )


def _narrow_to(connection: Connection, since: datetime, now: datetime) -> None:
    """So that a long history costs no more than a short one."""
    recent = "from jobledger.jobs where coalesce(ended_at, started_at, submitted_at) between $since and $now"
    keep(connection, "jobs", recent, since=since, now=now)
    narrow(connection, ["job_gpus", "job_efficiency", "gpu_use"])
    # No message is about these.
    keep(connection, "cpu_runs_on_gpu_nodes", "from jobledger.cpu_runs_on_gpu_nodes limit 0")
    for view in ("waste_findings", "efficiency_weights"):
        narrow_view(connection, view)


def ask(connection: Connection, query: str) -> list[Row]:
    return records_of(connection.execute(read_sql(f"marts/notify/queries/{query}.sql")))

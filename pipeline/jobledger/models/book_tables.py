"""The book of closings and credits, and the record of sent messages, as the tables `book_*`.

A period of days is shown only the entries that bear on it, so closing a month rebuilds only that month.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from jobledger.day_ranges import next_month
from jobledger.models.periods import day_filter, days_span
from jobledger.models.spans import Span
from jobledger.models.tables import encode, encoded_select, files_select, no_rows_select
from jobledger.store.book import LINES, RUNS, Closing, Credit, Page
from jobledger.store.mail_log import MailLog
from jobledger.store.schema import Schema, columns

_EXACT = "decimal(38, 12)"
_ENTRY = columns(integer="entry_number", date="month", timestamptz="made_at", varchar="made_by")
SENT_COLUMNS = columns(
    integer="message_number",
    timestamptz="sent_at",
    boolean="is_digest",
    varchar="sent_by user_name address subject",
) | {
    "jobs": [columns(varchar="user_name cluster job_id kind")],
    "budgets": [columns(varchar="budget", integer="passed_percent", boolean="runs_out_early")],
}
_MESSAGES = "book_messages"
_SCHEMAS: dict[str, Schema] = {
    "book_closings": _ENTRY | {"is_forced": "boolean", "overridden": ["varchar"]},
    "book_credits": _ENTRY | columns(varchar="group_name amount unit reason job_id"),
    "book_runs": columns(
        varchar="month run_id job_id cluster group_name user_name unit cause", date="usage_date"
    )
    | {"entry_number": "integer", "record_digest": "ubigint", "billed_before": _EXACT, "amount": _EXACT},
    "book_lines": {"month": "varchar"},
    _MESSAGES: SENT_COLUMNS,
}
BOOK_TABLES = _SCHEMAS.keys()
_FILES = {"book_runs": RUNS, "book_lines": LINES}


def sent_rows(mail: MailLog) -> list[dict[str, Any]]:
    return [
        asdict(each) | {"message_number": number, "body": None} for number, each in enumerate(mail.sent, 1)
    ]


def book_state(book: Sequence[Page], mail: MailLog, table: str, span: Span) -> object:
    """Differs whenever the rows that `book_select` gives do."""
    if table == _MESSAGES:
        return mail.head.checksum
    # When periods are cut or joined, one sees other days of the same closing.
    return [
        (page.checksum, [month.within(span) for month in _months(page, table) if month.overlaps(span)])
        for page in _pages(book, table, span)
    ]


def book_select(book: Sequence[Page], mail: MailLog, table: str, span: Span) -> str:
    if table == _MESSAGES:
        return encoded_select(encode(SENT_COLUMNS, sent_rows(mail)))
    pages, schema = _pages(book, table, span), _SCHEMAS[table]
    if table not in _FILES:
        rows = [asdict(page.entry) | {"entry_number": page.number} for page in pages]
        return encoded_select(encode(schema, rows))
    select = no_rows_select(schema)
    if pages:
        paths = [page.verified(_FILES[table]) for page in pages]
        select += f" union all by name {files_select(paths, by_name=True)}"
    return f"from ({select}) where {day_filter(span)}" if span != Span() else select


def _pages(book: Sequence[Page], table: str, span: Span) -> list[Page]:
    if table == "book_credits":
        return [page for page in book if isinstance(page.entry, Credit)]
    return [page for page in book if any(map(span.overlaps, _months(page, table)))]


def _months(page: Page, table: str) -> list[Span]:
    """Those in which a closing has rows of the table."""
    if not isinstance(closing := page.entry, Closing):
        return []
    firsts = closing.usage_months if table == "book_runs" else [closing.month]
    return [days_span(first, next_month(first)) for first in firsts]

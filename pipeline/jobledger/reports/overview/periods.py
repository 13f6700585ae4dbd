"""The period of a report, and the one before it."""

from dataclasses import replace
from datetime import date, timedelta

from jobledger.reports.usage import Selection
from jobledger.store.database import Connection

PERIODS = ("all", "last-30-days", "this-month", "last-month")
DAY = timedelta(1)


def days_with_usage(connection: Connection, selection: Selection) -> tuple[date, date] | None:
    """The first and last on the selected clusters, whoever used them."""
    condition, parameters = Selection(clusters=selection.clusters).where()
    query = f"select min(usage_date), max(usage_date) from usage_daily where {condition}"
    [(first, last)] = connection.execute(query, parameters).fetchall()
    return (first, last) if first else None


def in_period(connection: Connection, selection: Selection, period: str, today: date) -> Selection:
    """Named periods follow the data, so that they suit old data too."""
    if period == "all" or not (known := days_with_usage(connection, selection)):
        return selection
    last = last_month_end(known[1], today) if period == "last-month" else known[1]
    return replace(
        selection,
        first_day=last - 29 * DAY if period == "last-30-days" else last.replace(day=1),
        last_day=last,
    )


def last_month_end(last_with_usage: date, today: date) -> date:
    """That of the month before today's. If the data ends before that month, that of its own last whole one."""
    by_calendar = today.replace(day=1) - DAY
    if last_with_usage >= by_calendar.replace(day=1):
        return by_calendar
    return (last_with_usage + DAY).replace(day=1) - DAY


def period_before(first: date, last: date) -> tuple[date, date]:
    """As many whole months, or else as many days."""
    if first.day == 1 and (last == date.max or (last + DAY).day == 1):
        month = 2 * (12 * first.year + first.month - 1) - (12 * last.year + last.month)
        return date(max(month // 12, 1), month % 12 + 1, 1), first - DAY
    return date.fromordinal(max(2 * first.toordinal() - last.toordinal() - 1, 1)), first - DAY


def period_text(first: date, last: date) -> str:
    if first == last:
        return f"{first.day} {first:%B %Y}"
    if first == last.replace(day=1) and (last == date.max or (last + DAY).day == 1):
        return f"{first:%B %Y}"
    return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"

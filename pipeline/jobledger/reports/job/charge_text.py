"""The arithmetic of a job's charge, and the invoices that it is on."""

import re
from collections.abc import Iterator
from decimal import Decimal

from jobledger.formats.numbers import counted, format_amount, format_hours
from jobledger.reports.billing import NO_GROUP
from jobledger.reports.job.queries import Record
from jobledger.reports.job.words import duration_text, number_text

MAX_LINES = 8
_COUNTED = {"gpu_hour": "GPU", "cpu_hour": "CPU"}


def charge_lines(charge: Record) -> Iterator[str]:
    for total in charge["totals"]:
        unit = total["unit"]
        lines = [line for line in charge["lines"] if line["unit"] == unit]
        for line in lines[:MAX_LINES]:
            yield from _arithmetic(line)
        if rest := lines[MAX_LINES:]:
            yield f"{counted(len(rest), 'more line')}, in --format json: {_exact(sum(each['amount'] for each in rest), unit)}"
        credited = (
            f", less {format_amount(total['credited'])} in credits: {format_amount(total['net'], unit)}"
        )
        yield f"Total: {format_amount(total['charged'], unit)}{credited if total['credited'] else ''}"
    for each in charge["unpriced"]:
        hours = f"{format_hours(each['gpu_hours'])} GPU-hours, {format_hours(each['cpu_hours'])} CPU-hours"
        yield f"Not priced: {each['cause']} ({hours})"
    for each in charge["invoices"]:
        yield f"{_invoice(each)}: {format_amount(each['amount'], each['unit'])}"
    for each in charge["adjustments"]:
        amount = format_amount(each["amount"], each["unit"], signed=True)
        yield f"{_invoice(each)}: {amount}, to adjust {each['usage_month']} ({each['cause']})"
    for each in charge["credits"]:
        doubt = (
            ""
            if each["is_counted"]
            else f"; not taken off above, since id {each['job_id']} means other runs too"
        )
        amount = format_amount(each["amount"], each["unit"])
        yield f"Credit to {each['group_name']} in {each['month']}: {amount} ({each['reason']}){doubt}"


def _invoice(row: Record) -> str:
    group = row["group_name"] or NO_GROUP
    if row["month"] is None:
        return f"On no invoice of {group}, for lack of a date"
    return f"{'Closed' if row['is_closed'] else 'Draft'} invoice of {group} for {row['month']}"


def _arithmetic(line: Record) -> Iterator[str]:
    count, seconds, noun = line["held_count"], line["charged_seconds"], _COUNTED.get(line["basis"])
    terms = [
        f"{number_text(count)} {noun}{'s' * (count != 1)}"
        if noun
        else count != 1 and f"{number_text(count)} of the run",
        f"{number_text(None if seconds is None else seconds / 3600)} h",
        f"{number_text(line['rate'], 9)} {line['unit']}".rstrip(),
        line["factor"] != 1 and number_text(line["factor"], 9),
    ]
    yield f"Rate {line['rate_number']}: {line['description']}"
    if values := line["formula_values"]:
        named = [
            f"{name} = {value if isinstance(value, str) else number_text(value)}"
            for name, value in values.items()
            if re.search(rf"\b{name}\b", line["description"], re.IGNORECASE)
        ]
        if named:
            yield f"  with {', '.join(named)}, that is {number_text(line['rate'], 9)} for an hour"
    if noun and count and count % 1:
        yield (
            "  a slice counts as its share of a card"
            if noun == "GPU"
            else "  CPUs count without suspended time, and are shared among GPU models"
        )
    if added := line["added_seconds"]:
        yield f"  {duration_text(seconds - added)} held, and {duration_text(added)} more to make up the minimum"
    runs = f", for {counted(line['run_count'], 'run')}" if line["run_count"] > 1 else ""
    yield f"  {' x '.join(term for term in terms if term)} = {_exact(line['amount'], line['unit'])}{runs}"


def _exact(amount: Decimal | int, unit: str) -> str:
    """With places enough for the lines to add up to the rounded total."""
    return f"{amount:,.4f}".removesuffix("00") + f" {unit}".rstrip()

"""Reads sreport's AccountUtilizationByUser or UserUtilizationByAccount, with bars or in fixed widths."""

import re
from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from jobledger.errors import UnreadableFileError
from jobledger.formats.slurm_table import table_rows

_PERIOD = re.compile(r"Utilization (\d{4}-\S+) - (\d{4}-\S+) \((\d+) secs\)")
_UNIT = re.compile(r"(?:Usage|Use|Time) reported in .*?(Seconds|Minutes|Hours|Percentage)")
# A share may follow in brackets. What a spreadsheet makes of a number, such as 1.23E+08, is refused.
_USED = re.compile(r"(\d+)(?: *\(.*)?")
_UNIT_SECONDS = {"Seconds": 1, "Minutes": 60, "Hours": 3600}


class Key(NamedTuple):
    cluster: str
    account: str
    user_name: str
    resource: str


class Report(NamedTuple):
    # In the cluster's own time. The end is the first moment after the period.
    start: datetime
    end: datetime
    unit_seconds: int
    seconds: dict[Key, int]
    resources: set[str]
    clusters: set[str]


def read_sreport(text: str) -> Report:
    periods, unit = _PERIOD.findall(text), _UNIT.search(text)
    if len(periods) != 1 or not unit or unit[1] not in _UNIT_SECONDS:
        raise UnreadableFileError(
            "it is not one whole report with its title; save `sreport -P -t seconds -T cpu,gres/gpu "
            "cluster AccountUtilizationByUser start=DAY end=DAY`"
        )
    start, last = map(datetime.fromisoformat, periods[0][:2])
    report = Report(start, last + timedelta(seconds=1), _UNIT_SECONDS[unit[1]], Counter(), set(), set())
    for number, cells in table_rows(text, "login", "used"):
        row = {name: cell.strip() for name, cell in cells.items()}
        if (
            not (used := _USED.fullmatch(row.get("used", "")))
            or not {"cluster", "account", "login"} <= row.keys()
        ):
            raise UnreadableFileError(
                f"line {number} lacks a Cluster, an Account, a Login or a plain whole number under Used"
            )
        if row["cluster"].startswith("FED:"):
            raise UnreadableFileError(
                f"{row['cluster']} is the sum of a federation's clusters; save each one's report with `sreport --local`"
            )
        resource = row.get("tresname", "cpu")
        report.resources.add(resource)
        report.clusters.add(row["cluster"])
        # A row without a login is an account's sum.
        if row["login"]:
            report.seconds[Key(row["cluster"], row["account"], row["login"], resource)] += (
                int(used[1]) * report.unit_seconds
            )
    return report

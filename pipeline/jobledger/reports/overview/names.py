"""Refuses a report on a name that nothing has, since a mistyped one would look like one without usage."""

from jobledger.config.groups import Groups
from jobledger.errors import JobledgerError
from jobledger.formats.near_names import nearest_hint
from jobledger.reports.totals import has_table
from jobledger.reports.usage import Selection
from jobledger.store.database import Connection


def check_names(connection: Connection, selection: Selection, groups: Groups) -> None:
    for column, names in selection.names().items():
        known = _known_names(connection, column, groups)
        for name in names:
            if name not in known:
                noun = column.removesuffix("_name")
                raise JobledgerError(f"There is no {noun} {name!r}.{_advice(connection, noun, name, known)}")


def _known_names(connection: Connection, column: str, groups: Groups) -> set[str]:
    query = f"select {column} from usage_totals union select {column} from jobs"
    known = {name for (name,) in connection.execute(query).fetchall() if name is not None}
    if column == "cluster":
        known |= {name for (name,) in connection.execute("select cluster from clusters").fetchall()}
    if column == "group_name":
        # A new group has a place or a budget before it has a job.
        planned = {place for kind in ("user", "account") for _, _, place in groups.history(kind)}
        planned |= groups.parents.keys()
        if has_table(connection, "budget_grants"):
            planned |= {
                name for (name,) in connection.execute("select group_name from budget_grants").fetchall()
            }
        known |= planned - _units_above_groups(connection)
    return known


def _units_above_groups(connection: Connection) -> set[str]:
    query = "select distinct unnest(units[:-2]) from organisation_history"
    return {name for (name,) in connection.execute(query).fetchall()}


def _advice(connection: Connection, noun: str, name: str, known: set[str]) -> str:
    if noun == "group" and name in _units_above_groups(connection):
        return " It is a unit above groups: `--per department` writes a page for each department."
    return nearest_hint(name, known)

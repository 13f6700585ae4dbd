"""The tables that commands read, whichever release has built the database."""

from jobledger.errors import JobledgerError
from jobledger.shipped_files import SQL_FOLDER
from jobledger.store.database import Connection


def has_table(connection: Connection, name: str) -> bool:
    return bool(connection.execute("select 1 from duckdb_tables() where table_name = ?", [name]).fetchall())


def require_tables(connection: Connection, *names: str) -> None:
    if not all(has_table(connection, name) for name in names):
        raise JobledgerError("An older release has built these tables. `jobledger run` adds what this needs.")


def ensure_totals(connection: Connection) -> None:
    """Gives a database of the first release stand-ins for the tables that it lacks."""
    if not has_table(connection, "unpriced_usage"):
        connection.execute((SQL_FOLDER / "report" / "first_release_totals.sql").read_text(encoding="utf-8"))

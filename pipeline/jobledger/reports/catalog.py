"""The published tables and their columns, as the database describes them."""

import difflib

from jobledger.errors import WrongCallError
from jobledger.store.database import Connection

TABLES = """
    select table_name, comment as meaning
    from (
        select database_name, table_name, comment from duckdb_tables()
        union all
        select database_name, view_name, comment from duckdb_views() where not internal
    )
    where database_name = 'jobledger'
    order by table_name
"""
COLUMNS = """
    select column_name, replace(data_type, 'TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ') as type, comment as meaning
    from duckdb_columns()
    where database_name = 'jobledger' and table_name = ?
    order by column_index
"""


def find_table(connection: Connection, name: str) -> str:
    tables = [table for table, _ in connection.execute(TABLES).fetchall()]
    if name.lower() not in tables:
        close = "".join(
            f" Did you mean {table}?" for table in difflib.get_close_matches(name.lower(), tables, n=1)
        )
        raise WrongCallError(f"There is no table {name!r}.{close} `jobledger sql` lists them.")
    return name.lower()

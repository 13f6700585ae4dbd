"""Writes docs/tables.md from the comments of a freshly published warehouse. `make docs` runs it."""

import tempfile
from pathlib import Path

import jobledger
from jobledger.config import Settings
from jobledger.models.build import publish
from jobledger.store.warehouse import Warehouse

PAGE = Path(__file__).with_name("tables.md")
INTRODUCTION = """# Tables

The tables of `<warehouse>/jobledger.duckdb`. All exist after any run, empty if need be. Unknown is NULL, never zero.
`total(x)` is a macro in the database: a sum that is NULL rather than zero when nothing but zeros is known.

This page is generated from the models' headers and `sql/columns.toml` by `make docs`.
"""
COLUMNS = """
    select table_name, tables.comment, list((column_name, data_type, columns.comment) order by column_index)
    from duckdb_columns() as columns
    inner join (
        select table_name, comment from duckdb_tables() union all select view_name, comment from duckdb_views()
    ) as tables using (table_name)
    where database_name = 'jobledger' and not internal
    group by all order by table_name
"""


def page_text(warehouse: Path) -> str:
    lines = [INTRODUCTION]
    with jobledger.connect(warehouse) as connection:
        for table, comment, columns in connection.execute(COLUMNS).fetchall():
            lines += [f"## {table}\n\n{comment}\n\n| Column | Type | Meaning |\n|---|---|---|"]
            for name, kind, meaning in columns:
                lines.append(
                    f"| `{name}` | {kind.replace('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ')} | {meaning} |"
                )
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        publish(Warehouse(Path(folder)), Settings())
        PAGE.write_text(page_text(Path(folder)), encoding="utf-8")

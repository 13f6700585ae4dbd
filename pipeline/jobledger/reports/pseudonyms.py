"""Keyed hashes in place of the names of users, accounts and groups."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from jobledger.errors import JobledgerError
from jobledger.models.tables import column_types, create_table
from jobledger.store.database import Connection, sql_name

MIN_KEY_BYTES = 16
# A group is often its account, and then keeps the same pseudonym.
_KINDS = {"user_name": "user"} | dict.fromkeys(
    ["account", "group_name", "unix_group", "department", "unit", "parent_unit", "owner"], "group"
)
# Text that the administrators or jobledger choose. Any other text may name a person, and is left out.
_HARMLESS = """
    cluster subcluster partition_name partitions qos hostname node_list timezone currency gpu_model
    gpu_type mig_profile device phase state source kind kinds status topic job_size gpu_source pipe
    mig_slice exporter bound quality metric job_id job_id_raw array_job_id assumption unit quantity_unit
    basis cause outlook month usage_month closed_in
"""


def load_key(path: Path) -> bytes:
    """Made on first use, for its owner's eyes only."""
    with (
        suppress(FileExistsError),
        os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file,
    ):
        file.write(secrets.token_hex(32) + "\n")
    if len(key := path.read_bytes().strip()) < MIN_KEY_BYTES:
        raise JobledgerError(
            f"{path} holds fewer than {MIN_KEY_BYTES} characters, so its pseudonyms could be guessed."
        )
    return key


def pseudonymised(connection: Connection, key: bytes, table: str) -> tuple[dict[str, str], list[str]]:
    """The SQL of each column that is kept, which reads the table as `source`; and the columns that are not."""
    kept, left_out = {}, []
    types = column_types(connection, sql_name(table))
    for column, sql_type in types.items():
        # Only beside a parent is a unit one of the organisation. Elsewhere it is one of charging.
        if column in _KINDS and (column != "unit" or "parent_unit" in types):
            names = f"select distinct {column}::varchar from {sql_name(table)} where {column} is not null"
            create_pseudonyms(connection, key, f"pseudonyms_{column}", _KINDS[column], names)
            kept[column] = (
                f"(select pseudonym from temp.pseudonyms_{column} where name = source.{column}::varchar)"
            )
        elif column == "run_id":
            # That of a job which only a log knows may hold the log's path.
            salt = hmac.digest(key, b"run", "sha256").hex()
            kept[column] = f"sha256('{salt}' || source.run_id)[:20]"
        elif column in _HARMLESS.split() or not any(
            text in sql_type for text in ("VARCHAR", "JSON", "BLOB", "ENUM")
        ):
            kept[column] = f"source.{sql_name(column)}"
        else:
            left_out.append(column)
    return kept, left_out


def create_pseudonyms(connection: Connection, key: bytes, table: str, kind: str, names_query: str) -> None:
    """Makes a temporary table of each `name` with its `pseudonym`."""
    rows = [
        {
            "name": name,
            "pseudonym": f"{kind}-{hmac.digest(key, f'{kind}:{name}'.encode(), 'sha256').hex()[:16]}",
        }
        for (name,) in connection.execute(names_query).fetchall()
    ]
    create_table(connection, table, {"name": "varchar", "pseudonym": "varchar"}, rows, kind="temp table")

"""Dagster's SQLite history breaks for good if two processes create it at once."""

import multiprocessing
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from helpers import LAB
from jobledger.defs.home import open_instance
from jobledger.defs.servers import running_servers
from jobledger.store.warehouse import Warehouse

DATABASES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")


def schema_versions_per_database(root):
    counts = []
    for name in DATABASES:
        with closing(sqlite3.connect(f"file:{root}/dagster/{name}?mode=ro", uri=True)) as connection:
            counts += connection.execute("select count(*) from alembic_version").fetchone()
    return counts


def open_in_step(roots, barrier):
    try:
        for root in roots:
            barrier.wait(300)
            open_instance(Warehouse(root)).dispose()
    except Exception:
        barrier.abort()
        raise


def test_processes_that_start_together_share_one_sound_history(tmp_path):
    roots = [tmp_path / f"warehouse-{number}" for number in range(4)]
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(3)
    processes = [context.Process(target=open_in_step, args=(roots, barrier)) for _ in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert [schema_versions_per_database(root) for root in roots] == [[1, 1, 1]] * 4


def test_the_history_is_whole_before_the_first_server_starts(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise ChildProcessError

    monkeypatch.setattr(subprocess, "Popen", refuse)
    with (
        socket.socket() as listener,
        pytest.raises(ChildProcessError),
        running_servers(Warehouse(tmp_path), None, listener, "token", read_only=False),
    ):
        pass
    assert schema_versions_per_database(tmp_path) == [1, 1, 1]


def add_a_second_schema_version(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("insert into alembic_version values ('5771160a95ad')")


def overwrite(path):
    path.write_text("no database " * 100)


@pytest.mark.parametrize(
    ("damage", "cause"), [(add_a_second_schema_version, "more than one head"), (overwrite, "not a database")]
)
def test_a_damaged_history_is_named_and_the_advice_works(cli, damage, cause):
    warehouse = Warehouse(Path("warehouse").absolute())
    open_instance(warehouse).dispose()
    damage(warehouse.dagster_home / "schedules" / "schedules.db")
    run = ("run", "--sacct", LAB / "full.txt")

    refused = cli(*run)
    assert refused.status == 1
    assert f"Dagster's history in {warehouse.dagster_home}" in refused.err
    assert cause in refused.err

    warehouse.dagster_home.rename("damaged")
    assert cli(*run).status == 0

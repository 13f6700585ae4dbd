"""Dagster keeps a file for each run. In a warehouse, only the latest stay."""

import shutil
from pathlib import Path

import dagster as dg

from jobledger.store.warehouse import Warehouse


def prune_history(instance: dg.DagsterInstance, warehouse: Warehouse, kept_runs: int) -> None:
    """A Dagster home elsewhere may hold other people's runs, and is left alone."""
    if instance.is_ephemeral or (home := Path(instance.root_directory).resolve()) != warehouse.dagster_home:
        return
    for run in instance.get_runs()[kept_runs:]:
        instance.delete_run(run.run_id)
        shutil.rmtree(home / "storage" / run.run_id, ignore_errors=True)
        for path in (home / "history" / "runs").glob(f"{run.run_id}.db*"):
            path.unlink(missing_ok=True)

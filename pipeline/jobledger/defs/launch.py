"""Runs the nightly job in this process, and records it where Dagster's UI looks."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import dagster as dg

from jobledger.defs.definitions import JOB_NAME, defs
from jobledger.shipped_files import DAGSTER_YAML
from jobledger.store.warehouse import Warehouse


def dagster_home(warehouse: Warehouse) -> Path:
    home = Path(os.environ.get("DAGSTER_HOME") or warehouse.dagster_home).expanduser().absolute()
    home.mkdir(parents=True, exist_ok=True)
    if not (home / DAGSTER_YAML.name).exists():
        shutil.copyfile(DAGSTER_YAML, home / DAGSTER_YAML.name)
    return home


def _instance(home: Path) -> dg.DagsterInstance:
    """A site that has chosen its own storage keeps it."""
    if re.search(r"^(\w+_)?storage:", (home / DAGSTER_YAML.name).read_text(encoding="utf-8"), re.MULTILINE):
        return dg.DagsterInstance.from_config(str(home))
    config = {"base_dir": str(home / "history" / "runs")}
    storage = {"module": "jobledger.defs.event_log", "class": "PooledEventLog", "config": config}
    return dg.DagsterInstance.local_temp(str(home), overrides={"event_log_storage": storage})


def materialize(
    warehouse: Warehouse, config: Path | None, raw_configs: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """`raw_configs` holds the config of each raw asset, by its name. Returns what each asset reported."""
    site = {"warehouse_path": str(warehouse.root), "config_path": str(config.absolute()) if config else None}
    configs = raw_configs | {"models": {"only_if_changed": True}}
    run_config = {
        "resources": {"site": {"config": site}},
        "ops": {name: {"config": values} for name, values in configs.items()},
        # The command line reports errors itself, without a traceback. Dagster's event log still has them.
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with _instance(dagster_home(warehouse)) as instance:
        result = defs.resolve_job_def(JOB_NAME).execute_in_process(run_config=run_config, instance=instance)
    return {
        name: {key: entry.value for key, entry in materialization.metadata.items()}
        for name in raw_configs
        for materialization in result.asset_materializations_for_node(name)
    }

"""Runs the nightly job in this process, and records it where Dagster's UI looks."""

import re
from pathlib import Path
from typing import Any

import dagster as dg

from jobledger.defs.definitions import JOB_NAME, definitions
from jobledger.defs.home import dagster_home
from jobledger.defs.site import Site
from jobledger.shipped_files import DAGSTER_YAML
from jobledger.store.warehouse import Warehouse


def _instance(home: Path) -> dg.DagsterInstance:
    """A site that has chosen its own storage keeps it."""
    if re.search(r"^(\w+_)?storage:", (home / DAGSTER_YAML.name).read_text(encoding="utf-8"), re.MULTILINE):
        return dg.DagsterInstance.from_config(str(home))
    config = {"base_dir": str(home / "history" / "runs")}
    storage = {"module": "jobledger.defs.event_log", "class": "PooledEventLog", "config": config}
    # Capturing the output would start four processes for each run, and the assets print nothing.
    no_capture = {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
    return dg.DagsterInstance.local_temp(
        str(home), overrides={"event_log_storage": storage, "compute_logs": no_capture}
    )


def materialize(
    warehouse: Warehouse, config: Path | None, raw_configs: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """`raw_configs` holds the config of each raw asset, by its name. Returns what each asset reported."""
    defs = definitions(
        Site(warehouse_path=str(warehouse.root), config_path=str(config.absolute()) if config else None)
    )
    configs = raw_configs | {"models": {"only_if_changed": True}}
    run_config = {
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

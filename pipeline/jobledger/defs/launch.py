"""Runs the nightly job in this process, and records it where Dagster's UI looks."""

from pathlib import Path
from typing import Any

from jobledger.defs.definitions import JOB_NAME, definitions
from jobledger.defs.home import open_instance
from jobledger.defs.site import Site
from jobledger.store.warehouse import Warehouse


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
    with open_instance(warehouse) as instance:
        result = defs.resolve_job_def(JOB_NAME).execute_in_process(run_config=run_config, instance=instance)
    return {
        name: {key: entry.value for key, entry in materialization.metadata.items()}
        for name in raw_configs
        for materialization in result.asset_materializations_for_node(name)
    }

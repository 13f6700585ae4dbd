"""Where Dagster keeps its history."""

import os
from pathlib import Path

from jobledger.shipped_files import DAGSTER_YAML
from jobledger.store.files import write_atomically
from jobledger.store.warehouse import Warehouse


def dagster_home(warehouse: Warehouse) -> Path:
    home = Path(os.environ.get("DAGSTER_HOME") or warehouse.dagster_home).expanduser().absolute()
    home.mkdir(parents=True, exist_ok=True)
    if not (home / DAGSTER_YAML.name).exists():
        write_atomically(home / DAGSTER_YAML.name, DAGSTER_YAML.read_bytes())
    return home

"""The resource that tells the assets where to work."""

from pathlib import Path

import dagster as dg

from jobledger.config import Settings, load_settings
from jobledger.store.warehouse import Warehouse, find_config, find_warehouse


class Site(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The warehouse folder and the settings file. Unset, they are found as the command line finds them."""

    warehouse_path: str | None = None
    config_path: str | None = None

    def settings(self) -> Settings:
        return load_settings(find_config(self._config()))

    def warehouse(self) -> Warehouse:
        return find_warehouse(self.warehouse_path, self._config())

    def _config(self) -> Path | None:
        return Path(self.config_path) if self.config_path else None

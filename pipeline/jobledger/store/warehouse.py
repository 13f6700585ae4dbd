"""The warehouse folder and the names in it."""

import os
from dataclasses import dataclass
from pathlib import Path

FORMAT_VERSION = 1
DEFAULT_CONFIG = Path("jobledger.toml")


@dataclass(frozen=True)
class Warehouse:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "jobledger.duckdb"

    @property
    def manifest(self) -> Path:
        return self.root / "manifest.json"

    @property
    def raw(self) -> Path:
        return self.root / "raw"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def lock_file(self) -> Path:
        return self.root / ".lock"

    @property
    def pseudonym_key(self) -> Path:
        return self.root / "pseudonyms.key"

    @property
    def dagster_home(self) -> Path:
        return self.root / "dagster"


def find_config(named: Path | None) -> Path | None:
    if not named and (from_environment := os.environ.get("JOBLEDGER_CONFIG")):
        return Path(from_environment)
    return named or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)


def find_warehouse(named: str | os.PathLike[str] | None, config: Path | None = None) -> Warehouse:
    """The folder named, else the environment's, else the settings', else ./warehouse."""
    configured = None
    if config := find_config(config):
        # Imported here because pydantic would double the start-up time of a query without settings.
        from jobledger.config import load_settings

        configured = load_settings(config).warehouse
    folder = named or os.environ.get("JOBLEDGER_WAREHOUSE") or configured or "warehouse"
    return Warehouse(Path(folder).expanduser().resolve())

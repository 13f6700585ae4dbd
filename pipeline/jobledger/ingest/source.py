"""What a source states, and what its load does. Reading the settings imports every source, so this stays light."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self, cast

from jobledger.config import Settings, checked_zone
from jobledger.config.section import Section
from jobledger.day_ranges import DayRange
from jobledger.errors import WrongCallError
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.signs import Claim, Sign
from jobledger.models.tables import Inputs as Inputs
from jobledger.models.tables import JobIds as JobIds
from jobledger.store.database import Connection
from jobledger.store.lock import locked
from jobledger.store.manifest import FileOptions, Manifest, Part, SourceFile, started_manifest
from jobledger.store.schema import Schema
from jobledger.store.warehouse import Warehouse


@dataclass(frozen=True)
class Request:
    """What one source is asked for, by the flags of `jobledger run`. Where a flag is None, the settings decide."""

    warehouse: Warehouse
    settings: Settings
    paths: Sequence[str] | None = None
    pull: bool | None = None
    timezone: str | None = None
    cluster: str | None = None
    columns: str | None = None
    assume_gpus: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    first_day: str | None = None
    last_day: str | None = None
    is_backfill: bool = False
    # Of every source that has a sign.
    claims: Sequence[Claim] = ()

    def flag_of(self, source: str) -> str:
        return next((claim.flag for claim in self.claims if claim.source == source), source)

    def paths_of(self, source: str) -> list[str]:
        return list(
            getattr(self.settings.sources, self.flag_of(source)) if self.paths is None else self.paths
        )

    @property
    def days(self) -> DayRange | None:
        days = (
            date.fromisoformat(self.first_day or f"{date.min}"),
            date.fromisoformat(self.last_day or f"{date.max}"),
        )
        return days if self.first_day or self.last_day else None


class Load(ABC):
    """One source's part in one run. Making it checks the request; all else is done under the warehouse's lock."""

    def __init__(self, request: Request) -> None:
        self.request, self.warehouse, self.settings = request, request.warehouse, request.settings
        try:
            self.options = FileOptions(
                checked_zone(request.timezone) if request.timezone else None, request.cluster or None
            )
        except ValueError as error:
            raise WrongCallError(str(error)) from None
        # What Dagster shows of it.
        self.tally: dict[str, Any] = {}

    @abstractmethod
    def plan(self, manifest: Manifest) -> bool:
        """Finds what there is to read, and changes nothing. Returns whether there is anything."""

    @abstractmethod
    def run(self) -> None:
        """Stores what was planned. Other sources may have changed the manifest since."""

    @abstractmethod
    def report(self, outcome: Outcome, connection: Connection) -> None:
        """Says what became of the request, once the tables are published."""

    @abstractmethod
    def read_again(self, files: list[SourceFile], damaged: list[Part]) -> None:
        """Stores anew those of these files that are its own, and that it can get whole. They have rows in damaged parts."""

    def plan_and_run(self) -> Self:
        with locked(self.warehouse):
            if self.plan(started_manifest(self.warehouse)):
                self.run()
        return self


@dataclass(frozen=True, kw_only=True)
class Source:
    # Of its flag, of its key under [sources], of its section of the settings, and of its kind in the manifest.
    name: str
    # {kinds} stands for what the signs of all the flag's sources say.
    flag_help: str
    # The source whose flag and paths it uses, if it has none of its own. Its sign then says which files are its own.
    shares: str | None = None
    sign: Sign | None = None
    # Those of all sources. The registry fills them in.
    claims: Sequence[Claim] = ()
    # For the settings' template. Without one, its flag takes no path.
    example_path: str | None = None
    # Whether its flag takes the addresses of servers. Its load gets them as `paths`.
    takes_url: bool = False
    asset: str
    description: str
    # Whether its asset is partitioned by day, and it takes --from and --to.
    is_daily: bool = False
    # The models read each as raw_<name>.
    raw_tables: Mapping[str, Schema]
    # Without these, its models are built whole whenever it has news.
    job_ids: JobIds | None = None
    # The raw tables whose readings each have a `day`. A range of job ids is shown the days on which its runs ran.
    dated_tables: Sequence[str] = ()
    # Those of its values of jobs.source for which a day without a job is a sign of missing data.
    lists_every_job_as: Sequence[str] = ()
    # What makes its Load from a Request, as module:name. It is imported only for a run, since readers are slow to import.
    loader: str
    settings: type[Section] | None = None
    template: Path | None = None
    # Other tables for its models.
    inputs: Callable[[Manifest, Settings], Inputs] = lambda manifest, settings: {}
    # Its lines in what `run` and `status` print, and those under "Look at".
    summary: Callable[[Connection], list[str]] = lambda connection: []
    findings: Callable[[Connection], list[str]] = lambda connection: []

    @property
    def flag(self) -> str:
        return self.shares or self.name

    def load(self, request: Request) -> Load:
        return cast(Load, pkgutil.resolve_name(self.loader)(replace(request, claims=self.claims)))

    def is_configured(self, settings: Settings) -> bool:
        """Whether a run that is given no source reads it."""
        return bool(
            getattr(settings.sources, self.flag)
            if self.example_path or self.shares
            else getattr(settings, self.name).enabled
        )

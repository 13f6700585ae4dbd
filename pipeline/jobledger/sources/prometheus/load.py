"""Asks each server for one day at a time. Each is committed, so a failure loses nothing and the next run goes on."""

import logging
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from jobledger.day_ranges import as_ranges, days_in, range_text, utc_days
from jobledger.errors import WrongCallError
from jobledger.formats.numbers import counted
from jobledger.ingest.clusters import site_zone
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.source import Load, Request
from jobledger.sources.prometheus.client import Client, QueryError, ServerError
from jobledger.sources.prometheus.day import SETTLING, Day, ask_day, may_have_samples
from jobledger.sources.prometheus.missing import FIRST_DAY, missing_days
from jobledger.sources.prometheus.source import SOURCE, PrometheusSettings, Server, checked_url, name_of
from jobledger.store.database import Connection
from jobledger.store.manifest import FileOptions, Manifest, Part, SourceFile, started_manifest
from jobledger.store.parts import commit
from jobledger.store.raw_writer import RawWriter

log = logging.getLogger(__name__)

MAX_RANGES_NAMED = 5
_EMPTY = "no GPU metrics, so GPU use stays unknown. The days may be past its retention; else check selector"
_SHRUNK = "fewer samples than are stored, which therefore stay"


class PrometheusLoad(Load):
    def __init__(self, request: Request, now: datetime | None = None) -> None:
        super().__init__(request)
        self.now = now or datetime.now(UTC)
        self.tally = {"days": 0, "steps": 0}
        self._servers = self._chosen_servers()
        self._failures: list[str] = []
        # By server and remark.
        self._remarks: dict[tuple[str, str], set[date]] = defaultdict(set)

    def plan(self, manifest: Manifest) -> bool:
        if not self._servers:
            self.tally["note"] = "No Prometheus is named: set prometheus.url."
        return bool(self._servers)

    def run(self) -> None:
        for name, server in self._servers.items():
            empty_count = self._read(name, server)
            is_known = any(each.record_count for each in self._stored(name).values())
            # Dagster marks every day of a backfill that succeeds.
            if empty_count and (self.request.is_backfill or not is_known):
                self._failures.append(
                    f"prometheus:{name} has no GPU metrics for {counted(empty_count, 'day')}."
                )

    def read_again(self, files: list[SourceFile], damaged: list[Part]) -> None:
        for name, server in self._servers.items():
            days = [day for day, file in self._stored(name).items() if file in files]
            self._read(name, server, damaged_days=days)

    def report(self, outcome: Outcome, connection: Connection) -> None:
        outcome.complaints += self._failures
        outcome.has_failed |= bool(self._failures)
        for (name, remark), days in self._remarks.items():
            outcome.warnings.append((f"prometheus:{name}", f"{_days_text(days)} (UTC): {remark}."))
        if self.tally["days"]:
            outcome.lines.append(
                f"Read {counted(self.tally['days'], 'day')} from Prometheus: {counted(self.tally['steps'], 'step')} of GPUs"
            )

    def _chosen_servers(self) -> dict[str, Server]:
        section = self.settings.section(PrometheusSettings)
        if self.request.paths is None:
            return section.named_servers()
        chosen: dict[str, Server] = {}
        for text in self.request.paths:
            try:
                url = checked_url(text)
            except ValueError as error:
                raise WrongCallError(f"--prometheus: {error}") from None
            # Another server's token file is not sent to this one.
            unnamed = Server(url=url) if section.url else section.model_copy(update={"url": url})
            named = {name: each for name, each in section.named_servers().items() if each.url == url}
            chosen |= named or {name_of(url): unnamed}
        return chosen

    def _stored(self, name: str, manifest: Manifest | None = None) -> dict[date, SourceFile]:
        files = (manifest or started_manifest(self.warehouse)).loaded(SOURCE.name)
        return {each.day: each for each in files if each.day and each.path == _path(name, each.day)}

    def _days_to_ask(self, name: str, client: Client) -> list[date]:
        """The oldest first, since they are the next to expire."""
        manifest, today = started_manifest(self.warehouse), (self.now - SETTLING).date()
        first, last = self.request.days or (date.min, today)
        zone = ZoneInfo(self.options.timezone or site_zone(self.settings, manifest))
        start = max(first, FIRST_DAY) if first > date.min else self.settings.first_day or FIRST_DAY
        start, end = utc_days((start, min(last, today + timedelta(1))), zone)
        days = start, min(end if self.request.days else today, today)
        if first > date.min:
            return sorted(days_in([days]))
        return missing_days(self._stored(name, manifest), days, lambda some: may_have_samples(client, some))

    def _read(self, name: str, server: Server, damaged_days: list[date] | None = None) -> int:
        """Returns the number of days of which it has nothing."""
        empty_count, failed = 0, defaultdict[str, set[date]](set)
        try:
            client = Client(server)
            for day in self._days_to_ask(name, client) if damaged_days is None else damaged_days:
                log.info("Asking Prometheus for %s", day)
                try:
                    found = ask_day(client, day, self.now)
                except ServerError:
                    raise
                except QueryError as error:
                    failed[str(error)].add(day)
                    continue
                if found.partial_cause:
                    failed[f"its answer is partial ({found.partial_cause})"].add(day)
                empty_count += not self._store(name, day, found, bool(damaged_days)).record_count
        except ServerError as error:
            self._failures.append(f"prometheus:{name}: {error}. {self._way_out()}")
        for cause, own in failed.items():
            self._failures.append(f"prometheus:{name}: {_days_text(own)} (UTC): {cause}. {self._way_out()}")
        return empty_count

    def _way_out(self) -> str:
        return "What was read stays; " + (
            "ask for these days again." if self.request.days else "the next run asks again."
        )

    def _store(self, name: str, day: date, found: Day, is_damaged: bool) -> SourceFile:
        """Returns what is stored of the day now. The server forgets, so an answer never replaces a fuller one."""
        manifest = started_manifest(self.warehouse)
        old = self._stored(name, manifest).get(day)
        remarks = [f"no samples for {found.quiet_hours:.0f} h of the day"] * bool(found.quiet_hours)
        options = FileOptions(cluster=self.options.cluster).over(old.options if old else FileOptions())
        new = SourceFile(
            reading_id=0,
            kind=SOURCE.name,
            path=_path(name, day),
            day=day,
            digest=found.digest(),
            options=options,
            read_at=self.now.replace(microsecond=0),
            read_until=None if found.partial_cause else found.until,
            record_count=found.step_count,
            messages=remarks if found.step_count else [_EMPTY],
        )
        is_shrunk = old and _fullness(new) < _fullness(old)
        is_same = old and (old.digest, old.options) == (new.digest, new.options) and not is_damaged
        for remark in [_SHRUNK] if is_shrunk else new.messages if self.request.days or not is_same else []:
            self._remarks[name, remark].add(day)
        if new.record_count and not is_shrunk:
            self.tally["days"] += 1
            self.tally["steps"] += new.record_count
        if old and (is_shrunk or is_same):
            old.read_until = new.read_until or old.read_until
            commit(self.warehouse, manifest)
            return old
        new.reading_id = manifest.take_reading_id()
        writer = RawWriter(self.warehouse, SOURCE.raw_tables)
        common = {"digest": new.digest, "server": name, "given_cluster": options.cluster}
        writer.add("prometheus_series", new.reading_id, (each | common for each in found.series))
        for samples in found.samples:
            writer.write("prometheus_samples", new.reading_id, samples)
        manifest.files = [*(each for each in manifest.files if each is not old), new]
        manifest.parts += writer.finish()
        commit(self.warehouse, manifest)
        return new


def _fullness(file: SourceFile) -> tuple[int, bool]:
    """A partial answer may have every step, and lack some of their measures."""
    return file.record_count, file.read_until is not None


def _path(name: str, day: date) -> str:
    return f"{SOURCE.name}:{name}/{day}"


def _days_text(days: set[date]) -> str:
    ranges = list(map(range_text, as_ranges(days)))
    return ", ".join(ranges[:MAX_RANGES_NAMED]) + (" and others" if len(ranges) > MAX_RANGES_NAMED else "")

"""How old the data is, and which days it lacks."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

from jobledger.day_ranges import as_ranges, days_in, range_text
from jobledger.formats.numbers import counted
from jobledger.reports.usage import Selection
from jobledger.store.database import Connection
from jobledger.store.manifest import PULL_PREFIX, Manifest

if TYPE_CHECKING:
    from jobledger.config import Settings

MAX_GAPS_NAMED = 5


def missing_days(connection: Connection, manifest: Manifest) -> dict[str, set[date]]:
    """By cluster: the days within its period of which sacct has told nothing."""
    known = known_days(connection, manifest, ["sacct"])
    return {cluster: days_in([(min(days), max(days))]) - days for cluster, days in known.items()}


def known_days(connection: Connection, manifest: Manifest, sources: Sequence[str]) -> dict[str, set[date]]:
    """By cluster: the days that were pulled, or on which a run of these sources ended.

    Long runs have hours on a day whose export is missing too, but none of them is seen to end on it.
    """
    # Every zone's midnight is on a quarter of an hour, and converting each run's own end would take seconds.
    rows = connection.execute(
        """
        select cluster, list(distinct timezone(timezone, to_timestamp(quarter * 900))::date)
        from (select distinct cluster, epoch_ms(ended_at) // 900000 as quarter from jobs where list_contains(?, source))
        inner join clusters using (cluster)
        where quarter is not null
        group by cluster order by cluster
        """,
        [list(sources)],
    ).fetchall()
    known = {}
    for cluster, days in rows:
        pulls = [
            manifest.pulls[each.path]
            for each in manifest.files
            if each.path in manifest.pulls and cluster in each.clusters
        ]
        pulled = days_in(days for state in pulls for days in state.whole_days)
        # A pull shows runs that ended long after its days, so those say nothing.
        first_pulled = min(pulled, default=date.max)
        known[cluster] = pulled | {day for day in days if day < first_pulled}
    return known


def gap_lines(connection: Connection, manifest: Manifest) -> list[str]:
    lines = []
    for cluster, days in missing_days(connection, manifest).items():
        if gaps := list(as_ranges(days)):
            named = ", ".join(map(range_text, gaps[-MAX_GAPS_NAMED:]))
            more = f" and {len(gaps) - MAX_GAPS_NAMED} earlier gaps" if len(gaps) > MAX_GAPS_NAMED else ""
            lines.append(
                f"{cluster}: days may be missing: {named}{more}. Export them, or use `run --pull --from DAY --to DAY`."
            )
    return lines


def gaps_within(missing: dict[str, set[date]], selection: Selection) -> list[str]:
    first, last = selection.first_day or date.min, selection.last_day or date.max
    return [
        f"{cluster}: {counted(len(days), 'day')} may be missing, from {days[0]} on."
        for cluster in selection.clusters or missing
        if (days := sorted(day for day in missing.get(cluster, ()) if first <= day <= last))
    ]


def _age(moment: datetime) -> str:
    hours = (datetime.now(UTC) - moment) / timedelta(hours=1)
    return f"{hours:.1f} hours" if hours < 72 else f"{hours / 24:.0f} days"


def last_news(manifest: Manifest) -> datetime | None:
    pulled = [state.pulled_at for state in manifest.pulls.values() if state.pulled_at]
    # A pull has an entry before it has had an answer, and GPU metrics say nothing of whether jobs still come.
    files = [file for file in manifest.loaded() if not file.day]
    read = [file.read_at for file in files if file.record_count or file.path not in manifest.pulls]
    return max([*pulled, *read], default=None)


def behind_lines(manifest: Manifest, clusters: Sequence[str] = ()) -> list[str]:
    """Of these clusters, or of all: those whose last pull failed, since when, and why."""
    lines = []
    for file in manifest.files:
        state = manifest.pulls.get(file.path)
        if not (state and state.failure and state.failing_since):
            continue
        # Until it answers, the pull of [pull] could be any cluster's.
        names = file.clusters or {file.path.removeprefix(PULL_PREFIX)} - {"sacct"}
        shown = sorted(names.intersection(clusters) if clusters else names)
        if state.pulled_at:
            reach = f"It was last up to date at {state.pulled_at:%F %R %Z}."
        elif state.whole_days or file.record_count:
            reach = "It has never caught up."
        else:
            reach = f"It has never answered; if it is not wanted, use `jobledger forget {file.path}`."
        lines += [
            f"{name} is behind: its pull has failed since {state.failing_since:%F %R %Z} ({state.failure}). {reach}"
            for name in (shown if names else ["The cluster"])
        ]
    return lines


def freshness_lines(manifest: Manifest) -> list[str]:
    lines = [f"New data last came {_age(news)} ago"] if (news := last_news(manifest)) else []
    for file in manifest.files:
        if state := manifest.pulls.get(file.path):
            days = ", ".join(map(range_text, state.whole_days[-MAX_GAPS_NAMED:])) or "no whole day"
            lines.append(
                f"{file.path} has {days}"
                + (f", and was last up to date {_age(state.pulled_at)} ago" if state.pulled_at else "")
            )
            lines += [f"Warning: {file.path}: {message}" for message in file.messages]
    return lines + [f"Warning: {line}" for line in behind_lines(manifest)]


def staleness(manifest: Manifest, settings: "Settings", behind_since: datetime | None) -> list[str]:
    """Why the warehouse is stale, if it is. `behind_since` is the time of a publication that is out of date."""
    limit = datetime.now(UTC) - timedelta(hours=settings.schedule.stale_after_hours)
    causes = []
    if (news := last_news(manifest)) is None or news < limit:
        causes.append(f"no new data has come for {_age(news)}" if news else "it holds no data")
    for path, state in manifest.pulls.items():
        if state.catch_up_from and (state.pulled_at is None or state.pulled_at < limit):
            causes.append(
                f"{path} has not caught up" + (f" for {_age(state.pulled_at)}" if state.pulled_at else "")
            )
    if behind_since and behind_since < limit:
        causes.append(f"the tables are {_age(behind_since)} old, and behind the raw data")
    return causes

"""What a run is asked to read: the flags, else the settings."""

from collections.abc import Sequence

from jobledger.config import Settings, checked_zone
from jobledger.errors import WrongCallError
from jobledger.ingest.job_files import FileKind
from jobledger.ingest.logs import log_kind
from jobledger.ingest.monitor import monitor_kind
from jobledger.readers.sacct.fields import parse_column_list
from jobledger.store.manifest import Given


def sources_of(kind: str, settings: Settings, paths: Sequence[str] | None) -> list[str]:
    return list(getattr(settings.sources, kind) if paths is None else paths)


def job_file_kinds(settings: Settings) -> dict[str, FileKind]:
    return {kind.name: kind for kind in (log_kind(settings), monitor_kind(settings))}


def given_with_files(
    settings: Settings, timezone: str | None = None, cluster: str | None = None, columns: str | None = None
) -> Given:
    columns = columns or settings.sources.sacct_columns
    try:
        return Given(
            timezone=checked_zone(timezone) if timezone else None,
            cluster=cluster or None,
            columns=parse_column_list(columns) if columns else None,
        )
    except ValueError as error:
        raise WrongCallError(str(error)) from None

"""What the steps of one run share, and how each shows its warnings and its failure."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg

from jobledger.errors import JobledgerError, cause_of
from jobledger.ingest.source import Load


@dataclass
class RunNotes:
    """A resource, new for each run. All steps run in one process."""

    # By source: the command line's loads, and whether each has anything to do.
    planned: Mapping[str, tuple[Load, bool]] = field(default_factory=dict)
    # By source: the loads that are done.
    loads: dict[str, Load] = field(default_factory=dict)
    # By the asset whose check shows them.
    warnings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Dagster then skips the models.
    has_failed_step: bool = False
    # What the build says of itself.
    rebuilt: str | None = None


def cause_text(error: Exception) -> str:
    if isinstance(error, JobledgerError):
        return str(error)
    return f"{getattr(error, 'filename', None) or type(error).__name__}: {cause_of(error)}"


@contextmanager
def explained(log: logging.Logger, warnings: list[str]) -> Iterator[None]:
    """Collects the package's warnings. An error becomes a Failure, whose cause Dagster shows above the traceback."""

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warnings.append(record.getMessage())

    logger, collector = logging.getLogger("jobledger"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield
    except dg.Failure:
        raise
    except Exception as error:
        log.error(cause := cause_text(error))
        raise dg.Failure(cause) from error
    finally:
        logger.removeHandler(collector)

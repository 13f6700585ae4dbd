"""The book: closings and credits, in the order in which they were made. It only grows.

Each entry is a folder, which a rename commits. It holds the checksum of the entry before it, and the manifest that of
the last, so no entry can change or go missing unnoticed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import msgspec
import xxhash

from jobledger.errors import JobledgerError, cause_of
from jobledger.store.files import checksum_of, flush_to_disk, move_into_place, write_atomically
from jobledger.store.mail_log import load_mail_log
from jobledger.store.manifest import BookHead, Manifest, load_manifest, save_manifest
from jobledger.store.warehouse import Warehouse

LINES, RUNS = "lines.parquet", "runs.parquet"
_ENTRY = "entry.json"


class StoredFile(msgspec.Struct, frozen=True):
    size_bytes: int
    checksum: str


class _Entry(msgspec.Struct, kw_only=True, tag_field="kind"):
    # The first day of the month whose invoices it is on.
    month: date
    made_at: datetime
    made_by: str
    previous_checksum: str = ""
    files: dict[str, StoredFile] = {}


class Closing(_Entry, tag="closing"):
    # What would have stopped it, but for --force.
    overridden: list[str]
    is_forced: bool
    # The first days of the months that its runs lie in: its own, and those that it adjusts.
    usage_months: list[date]


class Credit(_Entry, tag="credit"):
    group_name: str
    amount: Decimal
    unit: str
    reason: str
    job_id: str | None = None


@dataclass(frozen=True)
class Page:
    number: int
    entry: Closing | Credit
    checksum: str
    folder: Path

    def verified(self, name: str) -> Path:
        if checksum_of(path := self.folder / name) != self.entry.files[name].checksum:
            raise _damage(path, "has changed since it was written")
        return path


def load_book(warehouse: Warehouse, manifest: Manifest, *, verify: bool = False) -> list[Page]:
    """Without `verify`, the entries' files are checked only for their sizes. With it, the mail log is checked too."""
    if verify:
        load_mail_log(warehouse, manifest)
    pages: list[Page] = []
    count = max([manifest.book.entry_count, *(int(path.name) for path in warehouse.book.glob("[0-9]" * 6))])
    for number in range(1, count + 1):
        page = _read(warehouse.book / f"{number:06}", number)
        if pages and page.entry.previous_checksum != pages[-1].checksum:
            raise _damage(pages[-1].folder / _ENTRY, "has changed since it was written")
        if number == manifest.book.entry_count and page.checksum != manifest.book.checksum:
            raise _damage(page.folder / _ENTRY, "has changed since it was written")
        for name in page.entry.files if verify else ():
            page.verified(name)
        pages.append(page)
    return pages


def closed_months(pages: list[Page]) -> dict[date, Closing]:
    return {page.entry.month: page.entry for page in pages if isinstance(page.entry, Closing)}


@contextmanager
def new_entry(warehouse: Warehouse, entry: Closing | Credit) -> Iterator[Path]:
    """Yields a folder for its files, and then commits it. The caller holds the lock."""
    manifest = load_manifest(warehouse)
    pages, draft = load_book(warehouse, manifest), warehouse.book / ".draft" / "entry"
    shutil.rmtree(draft.parent, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for path in sorted(draft.iterdir()):
            flush_to_disk(path)
            entry.files[path.name] = StoredFile(path.stat().st_size, checksum_of(path))
        entry.previous_checksum = pages[-1].checksum if pages else ""
        write_atomically(draft / _ENTRY, content := msgspec.json.format(msgspec.json.encode(entry), indent=1))
        flush_to_disk(warehouse.raw)
        move_into_place(draft, warehouse.book / f"{len(pages) + 1:06}")
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)
    manifest.book = BookHead(len(pages) + 1, xxhash.xxh3_128_hexdigest(content))
    save_manifest(warehouse, manifest, keeps_previous=True)


def _read(folder: Path, number: int) -> Page:
    try:
        content = (folder / _ENTRY).read_bytes()
        entry: Closing | Credit = msgspec.json.decode(content, type=Closing | Credit)
        for name, stored in entry.files.items():
            if (size_bytes := (folder / name).stat().st_size) != stored.size_bytes:
                raise _damage(folder / name, f"has {size_bytes:,} bytes, not {stored.size_bytes:,}")
    except OSError as error:
        raise _damage(Path(error.filename or folder), f"cannot be read ({cause_of(error)})") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damage(folder / _ENTRY, f"is damaged ({error})") from None
    return Page(number, entry, xxhash.xxh3_128_hexdigest(content), folder)


def _damage(path: Path, cause: str) -> JobledgerError:
    return JobledgerError(
        f"{path} {cause}. It belongs to the closed months and credits, which cannot be built again: "
        "put it back from a backup. The published tables are unchanged."
    )

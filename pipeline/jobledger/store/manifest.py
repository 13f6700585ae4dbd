"""The manifest: what was read, with which settings, and which Parquet parts hold it.

Replacing this one file commits a change. A part that it does not list is not data.
In a large warehouse, the file names pages that hold the two long lists.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal

import msgspec
import xxhash

from jobledger.errors import JobledgerError
from jobledger.store.files import write_atomically
from jobledger.store.pages import DamagedPageError, Pages, delete_other_pages
from jobledger.store.schema import is_viewed
from jobledger.store.warehouse import FORMAT_VERSION, PAGED_FORMAT_VERSION, Warehouse

UNNAMED_CLUSTER = "unknown"
# The path of what came from sacct itself begins with this.
PULL_PREFIX = "pull:"
# With more readings and parts than this, the manifest is kept in pages.
MAX_UNPAGED_ENTRIES = 2000
READINGS_PER_PAGE = 1024
PARTS_PER_PAGE = 32


class FileOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the user said about a file."""

    timezone: str | None = None
    cluster: str | None = None
    columns: tuple[str, ...] | None = None
    assumed_gpus: str | None = None

    def over(self, earlier: "FileOptions") -> "FileOptions":
        """What is not said again still holds."""
        return FileOptions(
            self.timezone or earlier.timezone,
            self.cluster or earlier.cluster,
            self.columns or earlier.columns,
            self.assumed_gpus or earlier.assumed_gpus,
        )


class Subcluster(msgspec.Struct, frozen=True):
    """One kind of node, as an archive's cluster.json describes it. Peaks are per node."""

    name: str
    nodes: str | None
    scalar_peak_gflops: float | None
    simd_peak_gflops: float | None
    peak_gbytes_per_s: float | None
    threads_per_node: int | None
    has_gpus: bool
    gpu_type: str | None


class SourceFile(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False, rename={"options": "given"}):
    """One content of one file, or one cluster's folder in an archive, or a server's day.

    A file that was overwritten has several.
    An entry of a loaded manifest shares its lists with other loads: give it a new list, and do not change that one.
    """

    reading_id: int
    kind: str
    path: str
    # Of a single job's file: the folder that it was found under. Only what lies below that bears on its phase.
    root: str | None = None
    size_bytes: int = 0
    modified_ns: int = 0
    digest: str = ""
    reader_version: int = 0
    options: FileOptions = FileOptions()
    read_at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    status: Literal["loaded", "copy", "failed"] = "loaded"
    copy_of: int | None = None
    messages: list[str] = []
    record_count: int = 0
    # Records that an earlier version of the file has stored, and that record_count leaves out.
    repeat_count: int = 0
    reject_count: int = 0
    named_clusters: list[str] = []
    has_unnamed_rows: bool = False
    joined_cluster: str | None = None
    subclusters: list[Subcluster] = []
    # Of a server's answer about one day of UTC: that day, and the time up to which the answer is whole.
    day: date | None = None
    read_until: datetime | None = None

    @property
    def default_cluster(self) -> str:
        """The cluster of the rows that name none."""
        return self.options.cluster or self.joined_cluster or UNNAMED_CLUSTER

    @property
    def lists_cluster_jobs(self) -> bool:
        return self.root is None

    @property
    def clusters(self) -> set[str]:
        return {*self.named_clusters, *([self.default_cluster] if self.has_unnamed_rows else [])}


class Part(msgspec.Struct, frozen=True):
    """The file raw/<table>/<name>."""

    table: str
    name: str
    reading_ids: tuple[int, ...]
    size_bytes: int
    # A part of the first release gets one at the next commit.
    checksum: str = ""
    # Counted when the part is committed, and only if it may be small enough to be merged.
    row_count: int = 0


class StoredZone(msgspec.Struct, frozen=True):
    """A cluster's zone, where it came from, and the file that it was given with, if any."""

    timezone: str
    origin: Literal["settings", "given", "machine"]
    reading_id: int | None = None


class PullState(msgspec.Struct):
    """How far one sacct command has been asked. All its rows belong to one entry in `files`."""

    # Inclusive ranges of days that were over when they were pulled.
    whole_days: list[tuple[date, date]] = []
    # From here on, every pull without dates fills whatever is missing.
    catch_up_from: date | None = None
    pulled_at: datetime | None = None
    line_count: int = 0
    nodes_digest: str = ""
    # Why the last pull failed, if it did, and when the first of the failures in a row was.
    failure: str | None = None
    failing_since: datetime | None = None


class BookHead(msgspec.Struct, frozen=True):
    """The book of closings and credits has at least so many entries, and the last of those has this checksum."""

    entry_count: int = 0
    checksum: str = ""


class Manifest(msgspec.Struct, rename={"files": "readings"}):
    format_version: int = FORMAT_VERSION
    next_reading_id: int = 1
    cluster_zones: dict[str, StoredZone] = {}
    files: list[SourceFile] = []
    parts: list[Part] = []
    # By the path of its entry in `files`.
    pulls: dict[str, PullState] = {}
    book: BookHead = BookHead()

    def loaded(self, kind: str | None = None) -> list[SourceFile]:
        return [each for each in self.files if each.status == "loaded" and kind in (None, each.kind)]

    def viewed_parts(self) -> list[Part]:
        return [part for part in self.parts if is_viewed(part.table)]

    def take_reading_id(self) -> int:
        self.next_reading_id += 1
        return self.next_reading_id - 1


class _Version(msgspec.Struct):
    format_version: int


class _Paged(Manifest, kw_only=True, omit_defaults=True):
    """The file of a large warehouse, which has the names of pages in place of the two lists."""

    reading_pages: list[str]
    part_pages: list[str]


class _Listed(msgspec.Struct):
    book: BookHead = BookHead()
    parts: list[Part] = []
    reading_pages: list[str] = []
    part_pages: list[str] = []


_READINGS = Pages(
    msgspec.json.Decoder(list[SourceFile]), lambda file: not file.reading_id % READINGS_PER_PAGE
)
_PARTS = Pages(
    msgspec.json.Decoder(list[Part]),
    lambda part: not xxhash.xxh32_intdigest(part.name.encode()) % PARTS_PER_PAGE,
)
_DAMAGE = (msgspec.DecodeError, UnicodeDecodeError, DamagedPageError)


def part_path(warehouse: Warehouse, part: Part) -> Path:
    return warehouse.raw / part.table / part.name


def sweep(
    warehouse: Warehouse, manifest: Manifest, *, viewed: bool, spared_names: Iterable[str] = ()
) -> None:
    """Delete the files, of the viewed tables or of the others, that neither this manifest nor the previous one lists."""
    kept = {*spared_names, *(part.name for part in manifest.parts)}
    with suppress(FileNotFoundError, *_DAMAGE):
        previous = _listed(warehouse.previous_manifest)
        kept.update(
            part.name for part in previous.parts + _PARTS.read(warehouse.manifest_pages, previous.part_pages)
        )
    for path in warehouse.raw.glob("*/*.parquet"):
        if path.name not in kept and is_viewed(path.parent.name) == viewed:
            path.unlink()
    _sweep_pages(warehouse)


def _sweep_pages(warehouse: Warehouse) -> None:
    if not warehouse.manifest_pages.exists():
        return
    heads = [_listed(warehouse.manifest)]
    with suppress(FileNotFoundError, *_DAMAGE):
        heads.append(_listed(warehouse.previous_manifest))
    kept = {name for head in heads for name in head.reading_pages + head.part_pages}
    delete_other_pages(warehouse.manifest_pages, kept)


def _listed(path: Path) -> _Listed:
    return msgspec.json.decode(path.read_bytes(), type=_Listed)


def check_format(warehouse: Warehouse, format_version: int) -> None:
    if format_version > PAGED_FORMAT_VERSION:
        raise JobledgerError(
            f"{warehouse.root} has format {format_version}, and this jobledger knows formats up to "
            f"{PAGED_FORMAT_VERSION}. Nothing was changed; upgrade jobledger."
        )


def load_manifest(warehouse: Warehouse) -> Manifest:
    """The caller's own: a change to it reaches no other load until it is saved."""
    return _load(warehouse, needs_lists=lambda head: True)


def load_failing_pulls(warehouse: Warehouse) -> Manifest:
    """Enough to say which pulls are failing. If none is, the pages are not read, and `files` may be empty."""
    return _load(warehouse, needs_lists=lambda head: any(state.failure for state in head.pulls.values()))


def _load(warehouse: Warehouse, needs_lists: Callable[[Manifest], bool]) -> Manifest:
    way_out = "restore it from a backup"
    if warehouse.previous_manifest.exists():
        way_out += ", or go back to the one before it with `jobledger restore`"
    if not warehouse.manifest.exists():
        if warehouse.database.exists() or any(warehouse.raw.glob("*/*.parquet")):
            raise JobledgerError(f"{warehouse.manifest} is missing beside its data; {way_out}")
        return Manifest()
    return _read(warehouse, warehouse.manifest, way_out, needs_lists)


def restore_manifest(warehouse: Warehouse) -> None:
    """The two change places."""
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        check_format(
            warehouse, msgspec.json.decode(warehouse.manifest.read_bytes(), type=_Version).format_version
        )
    way_out = "restore a manifest from a backup"
    restored = _read(warehouse, warehouse.previous_manifest, way_out, lambda head: True)
    # The book is not taken back.
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        restored.book = _listed(warehouse.manifest).book
    save_manifest(warehouse, restored)


def _read(
    warehouse: Warehouse, path: Path, way_out: str, needs_lists: Callable[[Manifest], bool]
) -> Manifest:
    while True:
        content = path.read_bytes()
        try:
            format_version = msgspec.json.decode(content, type=_Version).format_version
            check_format(warehouse, format_version)
            if format_version < PAGED_FORMAT_VERSION:
                return msgspec.json.decode(content, type=Manifest)
            paged = msgspec.json.decode(content, type=_Paged)
            manifest = Manifest(**{name: getattr(paged, name) for name in Manifest.__struct_fields__})
            if needs_lists(manifest):
                shared = _READINGS.read(warehouse.manifest_pages, paged.reading_pages)
                manifest.files = list(map(msgspec.structs.replace, shared))
                manifest.parts = _PARTS.read(warehouse.manifest_pages, paged.part_pages)
            return manifest
        except _DAMAGE as error:
            # A reader holds no lock, so a writer may have replaced the file and deleted its pages.
            if path.read_bytes() == content:
                raise JobledgerError(f"{path} is damaged ({error}); {way_out}") from None


def started_manifest(warehouse: Warehouse) -> Manifest:
    """For a writer. The file is there before any data is, so that data without it is known to be damaged."""
    manifest = load_manifest(warehouse)
    if not warehouse.manifest.exists():
        save_manifest(warehouse, manifest)
    return manifest


def save_manifest(warehouse: Warehouse, manifest: Manifest, *, keeps_previous: bool = False) -> None:
    """`keeps_previous` is for a change that `restore` is not to undo."""
    content = msgspec.json.format(msgspec.json.encode(_stored(warehouse, manifest)), indent=1)
    if warehouse.manifest.exists() and not keeps_previous:
        if (previous := warehouse.manifest.read_bytes()) == content:
            return
        write_atomically(warehouse.previous_manifest, previous)
    write_atomically(warehouse.manifest, content)


def _stored(warehouse: Warehouse, manifest: Manifest) -> Manifest:
    """What goes into the file. Its pages, if it needs any, are written first."""
    if len(manifest.files) + len(manifest.parts) <= MAX_UNPAGED_ENTRIES:
        return msgspec.structs.replace(manifest, format_version=FORMAT_VERSION)
    head = msgspec.structs.replace(manifest, format_version=PAGED_FORMAT_VERSION, files=[], parts=[])
    return _Paged(
        **msgspec.structs.asdict(head),
        reading_pages=_READINGS.write(warehouse.manifest_pages, manifest.files),
        part_pages=_PARTS.write(warehouse.manifest_pages, manifest.parts),
    )

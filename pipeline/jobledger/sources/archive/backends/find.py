"""From a path or an address to its back end."""

from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from jobledger.errors import UnreadableFileError
from jobledger.ingest.discover import matching_paths
from jobledger.sources.archive.access import Access
from jobledger.sources.archive.backends import files, parquet, s3, sqlite
from jobledger.sources.archive.backends.backend import Backend
from jobledger.sources.archive.reader.cluster_file import ClusterFile, read_cluster_file
from jobledger.sources.archive.reader.data_file import DataFile
from jobledger.sources.archive.reader.folders import PACKED_DATA, JobFolder, is_number


def backends_of(source: str, access: Access) -> list[Backend]:
    """One for each cluster of an archive, or for the one cluster that is named."""
    if source.startswith(s3.SCHEME):
        return [*s3.clusters_in(source, access)]
    if sqlite.is_database((named := Path(source).expanduser()).parent):
        return [each for each in sqlite.clusters_in(named.parent) if each.name == unquote(named.name)]
    found: list[Backend] = []
    for path in matching_paths(source):
        found += sqlite.clusters_in(path) if sqlite.is_database(path) else files.clusters_in(path)
    return found


def open_job(path: str, access: Access) -> tuple[DataFile, ClusterFile]:
    """The metrics of the job with this `archive_jobs.path`, and its cluster.json."""
    above, prefix, suffix, start = path.rsplit("/", 3)
    # The oldest archives have one level less. No start time is as short as the last digits of an id.
    if not is_number(prefix) or (len(start) == 3 and len(suffix) != 3):
        job, above = JobFolder(path, suffix, start, None, ()), f"{above}/{prefix}"
    else:
        job = JobFolder(path, prefix, suffix, start, ())
    backend, cluster = _cluster_at(above.rpartition("/")[0] if parquet.file_of(path) else above, access)
    packed = backend.data_file(job._replace(files=((PACKED_DATA, 0, 0),)))
    return DataFile(packed if packed.exists() else backend.data_file(job), access.max_unpacked_bytes), cluster


@lru_cache(maxsize=16)
def _cluster_at(path: str, access: Access) -> tuple[Backend, ClusterFile]:
    backend: Backend
    if path.startswith(s3.SCHEME):
        backend = s3.Bucket(path, access)
    elif sqlite.is_database(Path(path).parent):
        backend = sqlite.Sqlite(Path(path).parent, unquote(Path(path).name))
    else:
        backend = files.Files(path)
    try:
        return backend, read_cluster_file(backend.cluster_file())
    except UnreadableFileError:
        return backend, ClusterFile()

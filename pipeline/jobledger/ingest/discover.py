"""From the paths that the user gives, which are files, folders or globs, to files."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from jobledger.store.warehouse import Warehouse


def find_files(source: str, warehouse: Warehouse) -> list[Path]:
    """The files of one source, in order."""
    found = (file for match in matching_paths(source) for file in _files_in(match, warehouse))
    return sorted({absolute(file) for file in found})


def matching_paths(source: str) -> list[Path]:
    """A name that exists is never taken for a glob."""
    path = Path(source).expanduser()
    return [path] if os.path.lexists(path) else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207


def absolute(path: str | Path) -> Path:
    """The name under which the manifest knows a file. A link such as `latest.txt` keeps its own name."""
    path = Path(path).expanduser()
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def path_text(path: Path) -> str:
    """A file name need not be UTF-8, but the manifest and the database must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _files_in(path: Path, warehouse: Warehouse) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    unlisted: list[OSError] = []
    for folder, subfolders, names in os.walk(path, onerror=unlisted.append):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and Path(folder, name).resolve() != warehouse.root
        ]
        yield from (Path(folder, name) for name in names if not name.startswith("."))
    # A folder that cannot be listed is then reported like a file that cannot be read.
    yield from (Path(error.filename) for error in unlisted)

"""From the paths that the user gives, which are files, folders or globs, to files."""

import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from jobledger.ingest.addresses import is_address
from jobledger.store.manifest import PULL_PREFIX, Manifest, SourceFile
from jobledger.store.warehouse import Warehouse

# From a folder's path, subfolders and files to the subfolders to enter and the files to read.
Chooser = Callable[[str, list[str], list[str]], tuple[list[str], list[str]]]


def visible(
    folder: str, subfolders: list[str], names: list[str], pattern: re.Pattern[str] | None = None
) -> tuple[list[str], list[str]]:
    return (
        [name for name in subfolders if not name.startswith(".")],
        [name for name in names if not name.startswith(".") and (not pattern or pattern.fullmatch(name))],
    )


def find_files(source: str, warehouse: Warehouse, choose: Chooser = visible) -> list[str]:
    """The files of one source, in order.

    As text, since a Path for each costs more than asking the disk about it.
    """
    found = {file for match in matching_paths(source) for file in _files_in(match, warehouse, choose)}
    return sorted(found)


def source_root(source: str) -> Path:
    """The folder that a source names: itself, a file's own, or the part of a glob before its first wildcard."""
    path = Path(source).expanduser()
    if not os.path.lexists(path):
        path = Path(*itertools.takewhile(lambda part: not re.search(r"[*?\[]", part), path.parts))
    return path.resolve() if path.is_dir() else absolute(path).parent


def matching_paths(source: str) -> list[Path]:
    """A name that exists is never taken for a glob."""
    path = Path(source).expanduser()
    return [path] if os.path.lexists(path) else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207


def absolute(path: str | Path) -> Path:
    """The name under which the manifest knows a file. A link such as `latest.txt` keeps its own name."""
    path = Path(path).expanduser()
    return path.resolve() if path.name in ("", "..") else Path(os.path.realpath(path.parent), path.name)


def path_text(path: str | Path) -> str:
    """A file name need not be UTF-8, but the manifest and the database must be."""
    text = os.fspath(path)
    return text if text.isascii() else os.fsencode(text).decode(errors="backslashreplace")


def files_under(manifest: Manifest, source: str) -> list[SourceFile]:
    """The entries of a file, a folder or a glob. The files need not exist any more."""
    if source.startswith(PULL_PREFIX):
        return [file for file in manifest.files if file.path == source]
    # A server's days are named `kind:server/day`.
    if days := [
        file for file in manifest.files if file.day and source in (file.path, file.path.rpartition("/")[0])
    ]:
        return days
    if is_address(source):
        return [file for file in manifest.files if f"{file.path}/".startswith(f"{source.rstrip('/')}/")]
    path = Path(path_text(absolute(source)))
    # An archive is known by its real place, also when it was named through a link.
    for folder in (path, path.resolve()):
        if inside := [file for file in manifest.files if Path(file.path).is_relative_to(folder)]:
            return inside
    return [file for file in manifest.files if _matches(Path(file.path), path)]


def _matches(path: Path, pattern: Path) -> bool:
    if "**" in pattern.parts:
        return fnmatchcase(str(path), str(pattern).replace("**/", "*"))
    return len(path.parts) >= len(pattern.parts) and all(map(fnmatchcase, path.parts, pattern.parts))


def _files_in(path: Path, warehouse: Warehouse, choose: Chooser) -> Iterator[str]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a folder that cannot be entered)
        yield str(absolute(path))
        return
    unlisted: list[OSError] = []
    for folder, subfolders, names in os.walk(path.resolve(), onerror=unlisted.append):
        entered, chosen = choose(folder, subfolders, names)
        subfolders[:] = [name for name in entered if Path(folder, name) != warehouse.root]
        yield from (f"{folder.rstrip(os.sep)}{os.sep}{name}" for name in chosen)
    # A folder that cannot be listed is then reported like a file that cannot be read.
    yield from (error.filename for error in unlisted)

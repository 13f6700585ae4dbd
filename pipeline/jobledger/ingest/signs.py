"""Tells from its beginning which source a file is for: among those that share a flag, or after the wrong flag."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jobledger.errors import UnreadableFileError
from jobledger.formats.text import decoded_blocks

HEAD_BYTES = 64 << 10
HEAD_ROWS = 200
# Of a folder.
SAMPLED_FILES = 20


@dataclass(frozen=True)
class Sign:
    # As in "it looks like a sacct export".
    what: str
    # Of a path and its first lines. A folder or a binary file has none.
    fits: Callable[[Path, str], bool]
    # Whether other sources' files may fit it too. Those then go first.
    is_loose: bool = False
    # Enough to take a file that was given with its own flag, but not to recommend that flag.
    may_fit: Callable[[Path, str], bool] = lambda path, head: False


class Claim(NamedTuple):
    source: str
    flag: str
    sign: Sign


def has_line(pattern: str) -> Callable[[Path, str], bool]:
    """Whether one of the first few lines begins so. A title may stand above it."""
    return lambda path, head: any(
        re.match(pattern, line.lstrip()) for line in head.lstrip().split("\n", 8)[:8]
    )


def owner_of(path: str, flag: str, claims: Sequence[Claim]) -> str:
    """What none of the flag's sources recognises goes to the one of its name, which says why it cannot be read."""
    return _taker(path, flag, claims) or flag


def kinds_read(flag: str, claims: Sequence[Claim]) -> str:
    *others, last = [claim.sign.what for claim in claims if claim.flag == flag] or [""]
    return f"{'; '.join(others)}; or {last}" if others else last


def unknown_kind(path: str, flag: str, claims: Sequence[Claim]) -> str | None:
    """Advice, if the flag reads several kinds of file, and this is none of them."""
    if (
        sum(claim.flag == flag for claim in claims) < 2
        or not _head(path).strip()
        or _taker(path, flag, claims)
    ):
        return None
    return f"it is nothing that --{flag} reads, which is {kinds_read(flag, claims)}"


def _taker(path: str, flag: str, claims: Sequence[Claim]) -> str | None:
    own = [claim for claim in claims if claim.flag == flag]
    takers = _fitting(path, own) or [claim for claim in own if claim.sign.may_fit(Path(path), _head(path))]
    return takers[0].source if takers else None


def right_flag(path: str, flag: str, claims: Sequence[Claim], *, is_read: bool = False) -> str | None:
    """Advice, if a file or a folder looks more like another flag's."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a folder that cannot be entered)
        return _by_own_sign(path, flag, claims, is_read)
    inside = (
        f"{folder}/{name}" for folder, _, names in os.walk(Path(path).resolve()) for name in sorted(names)
    )
    return right_flag_of_all(path, list(islice(inside, SAMPLED_FILES)), flag, claims, is_read=is_read)


def right_flag_of_all(
    folder: str, paths: Sequence[str], flag: str, claims: Sequence[Claim], *, is_read: bool = False
) -> str | None:
    """Advice for a folder or a glob: by its own sign, its subfolders' or most of its files'."""
    sample = paths[:: len(paths) // (SAMPLED_FILES + 1) + 1]
    own = [claim for claim in claims if claim.flag == flag and (is_read or not claim.sign.is_loose)]
    if any(_fitting(path, own) for path in [folder, *sample]):
        return None
    if advice := _by_own_sign(folder, flag, claims, is_read):
        return advice
    root = Path(os.path.realpath(folder))
    below = [Path(path).relative_to(root).parts for path in sample if Path(path).is_relative_to(root)]
    for members in ([str(root / parts[0]) for parts in below if parts[1:]], sample):
        for advice, count in Counter(_by_own_sign(each, flag, claims, is_read) for each in members).items():
            if advice and count * 2 >= len(sample) + is_read:
                return advice.replace("it looks like", "it holds what looks like", 1)
    return None


def _by_own_sign(path: str, flag: str, claims: Sequence[Claim], is_read: bool) -> str | None:
    """A loose sign is too little to doubt a file that was read, unless the flag's own is loose too."""
    if is_read and _taker(path, flag, claims):
        return None
    is_sure = is_read and any(claim.flag == flag and not claim.sign.is_loose for claim in claims)
    fitting = _fitting(path, [claim for claim in claims if not (is_sure and claim.sign.is_loose)])
    best = [claim for claim in fitting if claim.sign.is_loose == fitting[0].sign.is_loose]
    if not best or any(claim.flag == flag for claim in best):
        return None
    return f"it looks like {best[0].sign.what}; give it with --{best[0].flag}"


def _fitting(path: str, claims: Sequence[Claim]) -> list[Claim]:
    head, fitting = _head(path), []
    for claim in claims:
        with suppress(OSError):
            fitting += [claim] * bool(claim.sign.fits(Path(path), head))
    return sorted(fitting, key=lambda claim: claim.sign.is_loose)


def _head(path: str) -> str:
    with suppress(OSError):
        # A pipe would wait for its writer.
        if Path(path).is_file():
            status = Path(path).stat()
            return _read_head(Path(path).absolute(), status.st_size, status.st_mtime_ns)
    return ""


@lru_cache(maxsize=256)
def _read_head(path: Path, size_bytes: int, modified_ns: int) -> str:
    """Each source of a flag asks, and a workbook is slow to open."""
    with suppress(UnreadableFileError), closing(decoded_blocks(path, table_rows=HEAD_ROWS)) as blocks:
        return "\n".join(next(blocks)[:HEAD_BYTES].decode(errors="replace").splitlines())
    return ""

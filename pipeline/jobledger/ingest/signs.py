"""Tells from its beginning which source a file is for: among those that share a flag, or after the wrong flag."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jobledger.errors import UnreadableFileError
from jobledger.formats.text import decoded_blocks

HEAD_BYTES = 64 << 10


@dataclass(frozen=True)
class Sign:
    # As in "it looks like a sacct export".
    what: str
    # Of a path and its first lines. A folder or a binary file has none.
    fits: Callable[[Path, str], bool]
    # Whether other sources' files may fit it too. Those then go first.
    is_loose: bool = False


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
    fitting = _fitting(path, [claim for claim in claims if claim.flag == flag])
    return fitting[0].source if fitting else flag


def right_flag(path: str, flag: str, claims: Sequence[Claim], *, is_read: bool = False) -> str | None:
    """Advice, if the file looks more like another flag's. A loose sign is too little to doubt a file that was read."""
    fitting = _fitting(path, [claim for claim in claims if not (is_read and claim.sign.is_loose)])
    best = [claim for claim in fitting if claim.sign.is_loose == fitting[0].sign.is_loose]
    if not best or any(claim.flag == flag for claim in best):
        return None
    return f"it looks like {best[0].sign.what}; give it with --{best[0].flag}"


def _fitting(path: str, claims: Sequence[Claim]) -> list[Claim]:
    head = ""
    # A pipe would wait for its writer.
    if Path(path).is_file():
        with suppress(UnreadableFileError), closing(decoded_blocks(Path(path))) as blocks:
            head = "\n".join(next(blocks)[:HEAD_BYTES].decode(errors="replace").splitlines())
    fitting = [claim for claim in claims if claim.sign.fits(Path(path), head)]
    return sorted(fitting, key=lambda claim: claim.sign.is_loose)

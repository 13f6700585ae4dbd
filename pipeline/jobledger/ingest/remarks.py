"""Says each thing once, however many files it is true of."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FAILURE = "Cannot read"
WARNING = "Warning:"

MAX_PATHS_NAMED = 5
# Of those that end in the same advice.
MAX_FINDINGS = 10
# For failures and for warnings each, so that neither hides the other.
MAX_TOPICS = 20


class Remark(NamedTuple):
    prefix: str
    path: str
    # What was found, and then perhaps what to do, as its last sentence or after its last semicolon.
    text: str


# By prefix and text.
_Paths = dict[tuple[str, str], list[str]]


def split_advice(text: str) -> tuple[str, str]:
    """The finding, and the advice, which may be empty. In a text of one clause, what follows a colon stands for it."""
    found = re.fullmatch(r"(?s)(.+)[.;] (.+)", text) or re.fullmatch(r"(?s)(.+): (.+)", text)
    return (found[1], found[2]) if found else (text, "")


def said_once(remarks: Iterable[Remark], *, where_all_are: str | None = None) -> list[str]:
    """One line for all paths with the same text, and one for advice that several texts end in.

    Long lists are cut only if `where_all_are` says where to see them whole. That is then the last line.
    """
    may_cut, lines, is_cut = bool(where_all_are), [], False
    for prefix, topics in _topics(remarks).items():
        shown = topics[: MAX_TOPICS if may_cut else None]
        for topic in shown:
            lines += _topic_lines(topic, may_cut)
            is_cut |= len(topic) > MAX_FINDINGS or max(map(len, topic.values())) > MAX_PATHS_NAMED
        if rest := [paths for topic in topics[len(shown) :] for paths in topic.values()]:
            lines.append(f"{prefix} {_count(rest):,} more, for other reasons.")
            is_cut = True
    return [*lines, where_all_are] if where_all_are and is_cut else lines


def _topics(remarks: Iterable[Remark]) -> dict[str, list[_Paths]]:
    """Texts that end in the same advice are one topic, which stands under the prefix of its first."""
    paths: _Paths = defaultdict(list)
    for prefix, path, text in dict.fromkeys(remarks):
        paths[prefix, text].append(path)
    by_ending: dict[tuple[str, str], _Paths] = defaultdict(dict)
    for (prefix, text), own in paths.items():
        finding, advice = split_advice(text)
        by_ending["" if advice else finding, advice][prefix, text] = own
    by_prefix = defaultdict(list)
    for topic in by_ending.values():
        by_prefix[next(iter(topic))[0]].append(topic)
    return by_prefix


def _topic_lines(topic: _Paths, may_cut: bool) -> list[str]:
    findings = list(topic.items())
    shown = findings[: MAX_FINDINGS if may_cut else None]
    advice = split_advice(findings[0][0][1])[1] if len(findings) > 1 else ""
    lines = [
        _line(prefix, paths, split_advice(text)[0] if advice else text, may_cut)
        for (prefix, text), paths in shown
    ]
    if rest := [paths for _, paths in findings[len(shown) :]]:
        lines.append(f"  And {_count(rest):,} more like these.")
    if advice:
        count = _count(topic.values())
        lines.append(f"  For {f'these {count:,}' if count > 1 else 'this one'}: {advice}")
    return lines


def _count(lists: Iterable[list[str]]) -> int:
    return len({path for paths in lists for path in paths})


def _line(prefix: str, paths: list[str], text: str, may_cut: bool) -> str:
    if len(paths) == 1:
        return f"{prefix} {paths[0]}: {text}"
    folder = os.path.commonpath(paths) if all(path.startswith("/") for path in paths) else "/"
    named = paths[: MAX_PATHS_NAMED if may_cut else None]
    names = ", ".join(path.removeprefix(f"{folder}/") for path in named)
    more = f" and {len(paths) - len(named):,} more" if len(paths) > len(named) else ""
    noun = "files" if Path(paths[0]).suffix or os.path.isfile(paths[0]) else "sources"  # noqa: PTH113 (never raises)
    place = f" in {folder}" if folder != "/" else ""
    return f"{prefix} {len(paths):,} {noun}{place} ({names}{more}): {re.sub('^it ', 'each ', text)}"

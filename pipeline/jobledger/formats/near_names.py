"""Helps with a mistyped name."""

import difflib
from collections.abc import Iterable


def nearest_hint(name: str, known: Iterable[str | None]) -> str:
    """A sentence to append. It is empty if the name is known, or if none is."""
    names = sorted(each for each in known if each is not None)
    spellings = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=0)
    return f" The nearest is {spellings[nearest[0]]!r}." if nearest and name not in names else ""

"""The small tables that sreport and sacctmgr print, with bars or in fixed widths."""

import re

from jobledger.errors import UnreadableFileError


def table_rows(text: str, *titles: str) -> list[tuple[int, dict[str, str]]]:
    """Each row with its line number, below the first header that has these titles. Cells keep their indentation."""
    lines = text.splitlines()
    for at, header in enumerate(lines):
        spans = [found.span() for found in re.finditer("-+", "".join(lines[at + 1 : at + 2]))]

        def cells(line: str, header: str = header, spans: list[tuple[int, int]] = spans) -> list[str]:
            return [
                cell.rstrip()
                for cell in (line.split("|") if "|" in header else (line[a:b] for a, b in spans))
            ]

        if set(titles) <= set(names := [name.strip() for name in cells(header)]):
            return [
                (number, dict(zip(names, cells(line), strict=False)))
                for number, line in enumerate(lines[at + 1 :], start=at + 2)
                if line.strip("- |")
            ]
    raise UnreadableFileError(f"it has no header with {' and '.join(titles)}")

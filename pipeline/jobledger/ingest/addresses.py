"""A source may be an address, such as s3://bucket/prefix, which must not be made into a path."""

import re
from pathlib import Path


def is_address(source: str) -> bool:
    return re.match(r"\w+://", source) is not None


def anchored_source(source: str, folder: Path) -> str:
    return source if is_address(source) else str(folder / Path(source).expanduser())

"""Which format the name of an output file asks for."""

from collections.abc import Mapping
from pathlib import Path

import click

# Other programs open such a file by its ending. One like .txt or .out promises nothing.
_ENDINGS_OF_FORMATS = {
    *("csv", "tsv", "json", "jsonl", "ndjson", "xml", "yaml", "yml", "toml"),
    *("parquet", "arrow", "feather", "pkl", "h5", "db", "duckdb", "sqlite"),
    *("xlsx", "xls", "ods", "docx", "doc", "odt", "rtf", "pptx", "pdf", "tex", "html", "htm", "png", "svg"),
    *("gz", "bz2", "xz", "zst", "zip"),
}


def format_by_ending(path: Path | None, formats: Mapping[str, str], default: str) -> str:
    """`formats` has those that the command writes, by their endings. Another format's ending gets a warning."""
    ending = path.suffix.lower()[1:] if path else ""
    if ending in _ENDINGS_OF_FORMATS and ending not in formats:
        written = ", ".join(f".{each}" for each in formats)
        click.secho(
            f"This command does not write .{ending} files, so the file gets the format {default}. "
            f"End --output in one of {written}, or choose with --format.",
            err=True,
            fg="yellow",
        )
    return formats.get(ending, default)

"""Fills in the templates: the site's own, where it has one of that name."""

import traceback
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from jobledger.errors import UnreadableFileError, WrongCallError, cause_of
from jobledger.formats.numbers import counted, format_amount, format_hours
from jobledger.formats.text import whole_text
from jobledger.reports.safe_text import for_terminal

SHIPPED = Path(__file__).with_name("templates")
MAX_SUBJECT_LENGTH = 200


class Text(NamedTuple):
    subject: str
    body: str


class Templates:
    def __init__(self, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise WrongCallError(f"notify.templates: {folder} is not a folder")
        names = sorted(path.name for path in SHIPPED.iterdir())
        self._paths = {name: SHIPPED / name for name in names}
        self._paths |= {path.name: path for path in folder.iterdir()} if folder else {}
        if folder and all(self._paths[name].parent == SHIPPED for name in names):
            raise WrongCallError(f"notify.templates: {folder} holds none of {', '.join(names)}")
        self._environment = ImmutableSandboxedEnvironment(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.filters |= {"counted": counted, "amount": format_amount, "hours": format_hours}

    def fill(self, name: str, **values: Any) -> Text:
        """A template's first line is the subject."""
        try:
            text = self._environment.get_template(name).render(_harmless(values))
        except WrongCallError:
            raise
        # A template is a program, and may raise anything.
        except Exception as error:
            files = set(map(str, self._paths.values()))
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self._paths[name]
            cause = "there is no template " * isinstance(error, jinja2.TemplateNotFound) + cause_of(error)
            raise WrongCallError(f"{place}: {cause}") from None
        first_line, _, body = for_terminal(text, keep="\n\t").strip().partition("\n")
        if not body.strip():
            raise WrongCallError(
                f"{self._paths[name]} gives no text below its first line, which is the subject"
            )
        # Mail programs decode what follows "=?", which could then be a line break.
        subject = " ".join(first_line.removeprefix("Subject:").split()).replace("=?", "= ?")
        return Text(subject[:MAX_SUBJECT_LENGTH], body.strip("\n") + "\n")

    def _source(self, name: str) -> tuple[str, str, None] | None:
        if not (path := self._paths.get(name)):
            return None
        try:
            return whole_text(path), str(path), None
        except (UnreadableFileError, OSError) as error:
            raise WrongCallError(f"{path}: {cause_of(error)}") from None


def _harmless(value: Any) -> Any:
    """No name can start a line of its own."""
    if isinstance(value, dict):
        return {key: _harmless(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_harmless, value))
    return for_terminal(value) if isinstance(value, str) else value

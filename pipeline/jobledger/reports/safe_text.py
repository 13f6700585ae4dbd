"""Text from jobs is anybody's text. These keep it from acting on a terminal or in a spreadsheet."""

import re

# Control characters, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def for_terminal(text: str, *, keep: str = "") -> str:
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def for_spreadsheet(text: str) -> str:
    """CSV is shown on terminals too, so it keeps only the controls that its quoting can hold."""
    return ("'" if _FORMULA.match(text) else "") + for_terminal(text, keep="\n\t")

"""Runs the manual's `console` blocks. As a script, it writes what they print into the pages, or those named.

docs/architecture.md says how to write such a block.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path
from unittest import mock

from jobledger.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "warehouse" / "README.md"]
DEMO = "demo-warehouse"
LINES_LEFT_OUT = "..."
REST_LEFT_OUT = " [...]"

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.M | re.S)
# A command goes on after a backslash, and within double quotes. Its output reaches to the next command.
PROMPT = re.compile(r'^\$ (?P<command>(?:"[^"]*"|\\\n|[^\n])+)\n(?P<shown>(?:(?!\$ ).*\n)*)', re.M)


class CommandFailedError(Exception):
    pass


def jobledger(arguments):
    """Its exit status, standard output and standard error. A process for each would double the time."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            main(arguments)
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), err.getvalue()


def without_own_settings():
    kept = {name: value for name, value in os.environ.items() if not re.match("JOBLEDGER_|DAGSTER_", name)}
    return mock.patch.dict(os.environ, kept, clear=True)


def prepare(folder):
    """Makes the folder look like a clone after `make demo`."""
    shutil.copytree(ROOT / "tests" / "lab", folder / "tests" / "lab")
    with chdir(folder), without_own_settings():
        run(f"jobledger demo --warehouse {DEMO}")
    return folder


def run(command, shown=""):
    """Returns the standard output."""
    program, *arguments = shlex.split(command.replace("\\\n", ""), comments=True)
    if program == "export":
        os.environ.update(each.split("=", 1) for each in arguments)
        return ""
    if program == "unset":
        for name in arguments:
            os.environ.pop(name, None)
        return ""
    if program == "cat" and not (path := Path(arguments[0])).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(shown, encoding="utf-8")
    if program == "jobledger":
        status, out, err = jobledger(arguments)
    else:
        finished = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8")
        status, out, err = finished.returncode, finished.stdout, finished.stderr
    expected = re.search(r"# exits with (\d+)", command)
    if status != (int(expected[1]) if expected else 0):
        raise CommandFailedError(f"`{command}` exited with {status}:\n{err}")
    return out


def as_shown(printed, shown):
    """The printed lines, less those that the page leaves out. That is `shown` itself, if it is still true."""
    if LINES_LEFT_OUT not in shown:
        return _cut_like(printed, shown)
    passages = [[]]
    for line in shown:
        if line == LINES_LEFT_OUT:
            passages.append([])
        else:
            passages[-1].append(line)
    first, *middle, last = passages
    lines, rest = _cut_like(printed[: len(first)], first), printed[len(first) :]
    end = max(len(rest) - len(last), 0)
    start = 0
    for passage in middle:
        windows = {
            place: _cut_like(rest[place : min(place + len(passage), end)], passage)
            for place in range(start, max(end - len(passage), start) + 1)
        }
        place = max(windows, key=lambda each: _likeness(windows[each], passage))
        lines += [LINES_LEFT_OUT, *windows[place]]
        start = place + len(passage)
    return [*lines, LINES_LEFT_OUT, *_cut_like(rest[end:], last)]


def _cut_like(lines, shown):
    cut = list(lines)
    for index, (line, model) in enumerate(zip(lines, shown, strict=False)):
        if model.endswith(REST_LEFT_OUT):
            cut[index] = line[: len(model) - len(REST_LEFT_OUT)] + REST_LEFT_OUT
    return cut


def _likeness(lines, others):
    return sum(SequenceMatcher(None, *pair).ratio() for pair in zip(lines, others, strict=False))


def with_outputs(text, folder):
    """A page, with what its commands print today. What they leave in the folder is removed again."""

    def answered(prompt):
        printed = [line.rstrip() for line in run(prompt["command"], prompt["shown"]).splitlines()]
        lines = as_shown(printed, prompt["shown"].splitlines())
        return "".join(f"{line}\n" for line in [f"$ {prompt['command']}", *lines])

    def replayed(block):
        if block["language"] != "console":
            return block[0]
        return f"```console\n{PROMPT.sub(answered, block['body'])}```"

    before = set(folder.iterdir())
    try:
        with chdir(folder), without_own_settings():
            return BLOCK.sub(replayed, text)
    finally:
        for path in set(folder.iterdir()) - before:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        clone = prepare(Path(temporary))
        for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
            old = page.read_text(encoding="utf-8")
            if (new := with_outputs(old, clone)) != old:
                page.write_text(new, encoding="utf-8")
                print(f"Rewrote {page.relative_to(ROOT)}. Check that its text still fits its outputs.")

"""The help and docs/commands.md list the commands that there are, and no others."""

import re
import subprocess
import sys

import click
import pytest

from helpers import ROOT
from jobledger.cli import main
from jobledger.cli.groups import COMMANDS, GROUPS

PACKAGE = ROOT / "pipeline" / "jobledger"
PAGE = (ROOT / "docs" / "commands.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^### (.+?)\n(.*?)(?=^##|\Z)", PAGE))


def test_every_command_is_in_one_group():
    sources = (path.read_text() for path in PACKAGE.rglob("*.py"))
    written = [name for text in sources for name in re.findall(r'@click\.command\(\s*"([\w-]+)"', text)]
    assert sorted(name for group in GROUPS.values() for name in group) == sorted(written)


def test_help_gives_each_command_one_whole_line_under_its_users(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    blocks = {block.split(":\n")[0]: block.splitlines()[1:] for block in cli("--help").out.split("\n\n")}
    assert blocks["For ML researchers"] == [
        "  statement   Write a paper's compute section, by phase and GPU model"
    ]
    for title, summaries in GROUPS.items():
        assert [tuple(line.split(maxsplit=1)) for line in blocks[title]] == list(summaries.items())


def test_help_imports_no_command():
    script = (
        "import atexit, sys; from jobledger.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules)); main(['--help'])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert "jobledger.cli.main" in loaded
    assert {"duckdb", *COMMANDS.values()}.isdisjoint(loaded)


def test_the_page_has_the_groups_and_the_order_of_the_help():
    expected = [
        line for title, names in GROUPS.items() for line in [title, *(f"jobledger {name}" for name in names)]
    ]
    headings = re.findall(r"(?m)^##+ (.+)", PAGE)
    assert headings[headings.index(expected[0]) : headings.index("From Python")] == expected
    assert re.findall(r"\[`([\w-]+)`\]\(#jobledger-\1\)", PAGE) == list(COMMANDS)


def text_for(name):
    """With the shared sections that it links to, or that hold for all."""
    own = SECTIONS[f"jobledger {name}"]
    shared = [
        title for title in ("Filters", "Output flags") if f"(#{title.lower().replace(' ', '-')})" in own
    ]
    shared += ["The warehouse and the settings"] * (name != "completion")
    return "\n".join([own, *(SECTIONS[title] for title in shared)])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_flags_and_choices_of_its_section(name):
    parameters, text = main.cli.get_command(None, name).params, text_for(name)
    # Other programs' and other commands' flags stand behind their names.
    spans = [span for span in re.findall(r"`([^`\n]+)`", text) if span.startswith(("-", f"jobledger {name}"))]
    documented = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(spans)))
    assert documented == {flag for each in parameters if isinstance(each, click.Option) for flag in each.opts}
    choices = {choice for each in parameters for choice in getattr(each.type, "choices", ())}
    assert choices - set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text)))) == set()

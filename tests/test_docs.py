"""The manual keeps up with the product."""

import re
import runpy

import click
import pytest

from helpers import ROOT
from jobledger.cli.main import COMMANDS, cli
from jobledger.formats.slurm import EXPORT_COMMAND
from jobledger.store.warehouse import PAGED_FORMAT_VERSION
from transcripts import BLOCK, PAGES


def test_every_command_and_flag_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    for name in COMMANDS:
        assert f"jobledger {name}" in page
        options = [each for each in cli.get_command(None, name).params if isinstance(each, click.Option)]
        assert [option.opts[0] for option in options if option.opts[0] not in page] == []


def test_table_reference_is_current(lab):
    script = runpy.run_path(str(ROOT / "docs" / "write_tables.py"))
    assert script["PAGE"].read_text() == script["page_text"](lab.warehouse.root), "run `make docs`"


def test_format_version_and_export_command_are_those_of_the_code():
    assert f"format version {PAGED_FORMAT_VERSION}" in (ROOT / "warehouse" / "README.md").read_text()
    assert EXPORT_COMMAND.split()[-1] in (ROOT / "README.md").read_text()
    assert EXPORT_COMMAND.split()[-1] in (ROOT / "docs" / "sacct.md").read_text()


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each link within the project, as a file and an anchor."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    linked = {target for target, _ in links(readme)}
    assert [page.name for page in others if page.resolve() not in linked] == []

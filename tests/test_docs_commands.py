"""The manual's commands run and print what it shows. Those that need a cluster are at least parsed."""

import difflib
import json
import re
import shlex
from itertools import takewhile

import click
import pytest

from jobledger.cli.main import cli as command_line
from transcripts import BLOCK, DEMO, PAGES, PROMPT, ROOT, CommandFailedError, as_shown, prepare, with_outputs

# These only read a warehouse, so they can be run wherever they are mentioned.
QUERIES = ("usage", "waste", "budget", "sql")
PLACEHOLDER = re.compile(r"[A-Z][A-Z:/,_-]*(\.\.\.)?|\.\.\.|\w+(\|[\w-]+)+")


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text, language):
    return [block["body"] for block in BLOCK.finditer(text) if block["language"] == language]


def calls(shell_text):
    """The arguments of each `jobledger`, up to the end of its command."""
    shell_text = re.sub(r"(?m)(^|\s)# .*", "", shell_text).replace("\\\n", "")
    for found in re.finditer(r'(?:(?<![\w./-])|bin/)jobledger (?=((?:"[^"]*"|[^\n])+))', shell_text):
        words = shlex.shlex(found[1], posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield [word.strip("[]") for word in takewhile(lambda word: word[0] not in "();<>|&", words)]


def whole_commands(text, languages):
    """From the blocks. In one that shows output, the commands are those after a prompt."""
    for language in languages:
        for body in blocks(text, language):
            for lines in [body] if language == "sh" else [each["command"] for each in PROMPT.finditer(body)]:
                yield from calls(lines)


def mentions(text):
    for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text)):
        yield from calls(span.replace("\n", " "))


def has_placeholder(arguments):
    return any(PLACEHOLDER.fullmatch(each) for each in arguments)


def mistake(arguments, is_whole):
    """What the command line says against these arguments. Nothing is run."""
    if not arguments or PLACEHOLDER.fullmatch(arguments[0]):
        return None
    try:
        root = command_line.make_context("jobledger", list(arguments))
        name, command, rest = command_line.resolve_command(root, list(arguments))
        command.make_context(name, rest, parent=root)
    except click.exceptions.Exit:
        return None
    except (click.MissingParameter, click.BadOptionUsage) as error:
        return error.format_message() if is_whole else None
    except click.BadParameter as error:
        is_readers_file = error.param and isinstance(error.param.type, click.Path)
        return None if is_readers_file or has_placeholder(arguments) else error.format_message()
    except click.UsageError as error:
        return error.format_message()
    return None


def mistakes(text):
    found = [(each, True) for each in whole_commands(text, ["sh", "console", "text", ""])]
    found += [(each, False) for each in mentions(text)]
    return [f"{shlex.join(each)}: {said}" for each, is_whole in found if (said := mistake(each, is_whole))]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("clone"))


# One test for all pages, since every worker that got a page would load a demo of its own.
def test_commands_print_what_the_pages_show(clone):
    differences = []
    for page in PAGES:
        shown, name = read(page), str(page.relative_to(ROOT))
        printed = with_outputs(shown, clone)
        differences += difflib.unified_diff(shown.splitlines(), printed.splitlines(), name, "printed", n=1)
    assert not differences, "\n".join(["If this is meant, run `make docs`.", *differences])


def test_other_queries_answer_on_the_demo(clone, cli, monkeypatch):
    monkeypatch.setenv("JOBLEDGER_WAREHOUSE", str(clone / DEMO))
    texts = [read(page) for page in PAGES]
    found = {tuple(each) for text in texts for each in [*whole_commands(text, ["sh"]), *mentions(text)]}
    for arguments in sorted(found):
        if arguments and arguments[0] in QUERIES and not has_placeholder(arguments):
            answer = cli(*arguments)
            assert answer.status == 0, (arguments, answer.err)

    recipes = blocks(read(ROOT / "docs" / "cookbook.md"), "sql")
    assert len(recipes) >= 15
    for query in recipes:
        answer = cli("sql", query, "--format", "json")
        assert answer.status == 0, answer.err
        assert any(None not in list(row.values())[:2] for row in json.loads(answer.out)), query

    monkeypatch.chdir(clone)
    for program in [each for text in texts for each in blocks(text, "python") if "import jobledger" in each]:
        exec(program, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_is_accepted_by_the_command_line(page):
    assert mistakes(read(page)) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        pytest.param("Try `jobledger usage --by user`, or `jobledger close YYYY-MM`.", 0, id="sound"),
        pytest.param("`jobledger credit` gives one.", 0, id="a-mention-needs-no-arguments"),
        pytest.param("```sh\njobledger credit\n```", 1, id="a-block-does"),
        pytest.param("Try `jobledger\nusages`.", 1, id="unknown-command-across-lines"),
        pytest.param("`jobledger usage --by colour`", 1, id="unknown-choice"),
        pytest.param("`jobledger job ID --colour`", 1, id="unknown-flag-beside-a-placeholder"),
        pytest.param("```sh\njobledger init && jobledger run \\\n  --sact a\n```", 1, id="second-command"),
        pytest.param("`30 2 * * * env/bin/jobledger run --nightly >> log 2>&1`", 1, id="cron"),
        pytest.param("```text\n$ jobledger ui --prot 1\njobledger is output\n```", 1, id="after-a-prompt"),
    ],
)
def test_a_wrong_command_is_found(text, count):
    assert len(mistakes(text)) == count


@pytest.mark.parametrize(
    ("printed", "shown", "expected"),
    [
        pytest.param("a|b", "a|b", "a|b", id="the-same"),
        pytest.param("a|b|c", "a|b", "a|b|c", id="a-new-line"),
        pytest.param("a|b|c|d", "a|...|d", "a|...|d", id="lines-left-out"),
        pytest.param("z|a|b", "a|...", "z|...", id="the-start-must-agree"),
        pytest.param("a|b|z", "...|b", "...|z", id="the-end-must-agree"),
        pytest.param("a|sum 13|b|c", "...|sum 12|...", "...|sum 13|...", id="a-changed-figure-in-between"),
        pytest.param("a", "a|...|a", "a|...", id="no-line-serves-twice"),
        pytest.param("", "...|a|...", "...|...", id="nothing-printed"),
        pytest.param("it took 13 h in all", "it took 12 h [...]", "it took 13 h [...]", id="a-cut-line"),
    ],
)
def test_output_is_shortened_as_the_page_has_it(printed, shown, expected):
    assert as_shown(printed.split("|") if printed else [], shown.split("|")) == expected.split("|")


def test_a_page_gets_its_outputs_and_leaves_nothing_behind(tmp_path):
    page = "Text\n```console\n$ cat a/b.txt\none\ntwo\n$ tail -n 1 a/b.txt\n{}\n```\n"
    assert with_outputs(page.format("three"), tmp_path) == page.format("two")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["jobledger usages", "jobledger --version  # exits with 1"])
def test_an_unexpected_exit_status_fails_the_page(command, tmp_path):
    with pytest.raises(CommandFailedError):
        with_outputs(f"```console\n$ {command}\n...\n```\n", tmp_path)

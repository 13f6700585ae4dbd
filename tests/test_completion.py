"""Tab, as click answers it and in real shells."""

import os
import pty
import select
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from helpers import Ledger, stand_in
from jobledger.cli import main
from jobledger.cli.groups import COMMANDS

ODD_GROUPS = ["a b", "b$(touch ran)`touch ran`", "c'd\"e\\f!g", "d*", "e,f:g=h", "fünf;x"]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("names"))
    groups = [*ODD_GROUPS, "physics", "z\x1b[2J"]
    ledger.configure(groups={"accounts": {f"acc{number}": name for number, name in enumerate(groups)}})
    ledger.add(*({"JobID": str(7 + number), "Account": f"acc{number}"} for number in range(len(groups))))
    return ledger.publish().warehouse.root


@pytest.fixture
def tab(cli, monkeypatch):
    """What zsh is told, which is not quoted. A path is left to the shell, as <file> or <dir>."""

    def complete(line):
        words = ["jobledger", *line.split(" ")]
        monkeypatch.setenv("_JOBLEDGER_COMPLETE", "zsh_complete")
        monkeypatch.setenv("COMP_WORDS", " ".join(words))
        monkeypatch.setenv("COMP_CWORD", str(len(words) - 1))
        done = cli()
        assert (done.status, done.err) == (0, "")
        lines = done.out.split("\n")[:-1]
        return [
            text if kind == "plain" else f"<{kind}>"
            for kind, text in zip(lines[::3], lines[1::3], strict=False)
        ]

    return complete


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", ["report", "reconcile", "restore"]),
        ("--v", ["--version"]),
        ("usage --by d", ["department", "day"]),
        ("usage --warehouse ", ["<dir>"]),
        ("usage --user ", ["ann"]),
        ("usage --group ", [*ODD_GROUPS, "physics"]),
        ("waste --partition m", ["main"]),
        ("job 7 --cluster ", ["c1"]),
        ("credit --group ph", ["physics"]),
        ("credit --reason ", []),
        ("sql --describe usage_da", ["usage_daily"]),
        ("export job-", ["job-features"]),
        ("export usage_da", ["usage_daily"]),
        ("run --timezone Europe/Os", ["Europe/Oslo"]),
        ("run --sacct ", ["<file>"]),
        ("run --sacct a.txt ", ["<file>"]),
        ("run stray --str", ["--strict"]),
        ("forget a.txt ", ["<file>"]),
        ("statement ", ["<file>"]),
        ("day-usage ", ["<file>"]),
        ("audit --sacct ", ["<file>"]),
        ("job-report --html ", ["<file>"]),
        ("job-report --storage-path ", ["<file>"]),
        ("seff-array 7 -c ", ["c1"]),
        ("roofline --save-format p", ["pickle", "parquet"]),
        ("nothing --us", []),
    ],
)
def test_what_is_offered(tab, warehouse, monkeypatch, line, expected):
    monkeypatch.setenv("JOBLEDGER_WAREHOUSE", str(warehouse))
    assert tab(line) == expected


def test_names_come_from_the_warehouse_on_the_line(tab, warehouse):
    assert tab(f"usage --warehouse {warehouse} --user ") == ["ann"]


@pytest.mark.parametrize("broken", ["warehouse/jobledger.duckdb", "jobledger.toml"])
def test_what_cannot_be_read_offers_nothing(tab, ledger, broken):
    ledger.write("[not", broken)
    assert tab("usage --group ") == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_completes_without_a_warehouse(tab, name):
    flags = tab(f"{name} -")
    for each in main.cli.get_command(None, name).params:
        assert {flag for flag in each.opts if flag.startswith("-")} <= set(flags)
        tab(f"{name} {each.opts[0]} ")
    assert list(Path().iterdir()) == []


@pytest.fixture
def program(tmp_path, monkeypatch, warehouse):
    """It completes as jobledger does, but a command only writes down its last argument."""
    script = f"""
        if [ -n "$_JOBLEDGER_COMPLETE" ] || [ "$1" = completion ]; then
            exec {shlex.quote(sys.executable)} -m jobledger "$@"
        fi
        for last; do :; done
        printf '%s\\n' "$last" >> got
    """
    stand_in(tmp_path, monkeypatch, "jobledger", script)
    for name, value in {"JOBLEDGER_WAREHOUSE": warehouse, "HOME": tmp_path, "TERM": "dumb"}.items():
        monkeypatch.setenv(name, str(value))


def type_into(shell, lines):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        shell, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        os.close(theirs)
        os.write(ours, "".join(f"{line}\n" for line in [*lines, "exit"]).encode())
        with suppress(OSError):
            while select.select([ours], [], [], 60)[0] and os.read(ours, 4096):
                pass
        # It has ended, unless a quote was left open.
        process.kill()
    os.close(ours)
    return Path("got").read_text().splitlines()


def has_bash_4():
    return subprocess.run(["bash", "-c", "((BASH_VERSINFO >= 4))"], check=False).returncode == 0


@pytest.mark.parametrize(
    ("shell", "setup"),
    [(["bash", "--norc", "-i"], ":"), (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D")],
    ids=["bash", "zsh"],
)
def test_tab_in_a_real_shell_keeps_names_as_text(program, ledger, shell, setup):
    if not shutil.which(shell[0]) or not has_bash_4():
        pytest.skip(f"there is no recent {shell[0]}")
    ledger.write("", "night 1.txt")
    ledger.write("", "data")
    typed = {
        "seff\t": "seff-array",
        "usage --by dep\t": "department",
        "run --sacct nig\t": "night 1.txt",
        **{f"usage --group {name[0]}\t": name for name in ODD_GROUPS},
        "usage --group 'a\t": "a b",
        "usage --warehouse absent --group ph\t": "ph",
    }
    if shell[0] == "bash":
        typed |= {"usage --group=ph\t": "--group=physics", 'usage --group "b\t"': "b"}
    lines = [setup, f'eval "$(jobledger completion {shell[0]})"', *(f"jobledger {each}" for each in typed)]
    assert type_into(shell, lines) == list(typed.values())
    assert not Path("ran").exists()


@pytest.mark.skipif(not shutil.which("fish"), reason="there is no fish")
def test_fish_is_offered_whole_names(program):
    script = "jobledger completion fish | source; complete -C 'jobledger usage --group '; complete -C 'jobledger sef'"
    *names, command = subprocess.check_output(["fish", "--no-config", "-c", script], text=True).splitlines()
    assert sorted(names) == [*ODD_GROUPS, "physics"]
    assert command.startswith("seff-array\t")

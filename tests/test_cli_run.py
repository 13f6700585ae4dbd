"""`run`, `status`, `forget`, `init` and `demo`, through Dagster."""

import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

import jobledger
from helpers import LAB, NEW_YORK, export_text
from jobledger.defs.definitions import definitions
from jobledger.defs.site_paths import SitePaths
from jobledger.models.graph import load_checks, load_models
from jobledger.site import Site


def dagster_runs():
    with sqlite3.connect("warehouse/dagster/history/runs.db") as history:
        return [status for (status,) in history.execute("select status from runs")]


def test_run_then_nothing_new_then_sources_gone(cli, ledger):
    shutil.copy(LAB / "full.txt", "sacct.txt")
    first = cli("run", "--sacct", "sacct.txt", "--timezone", NEW_YORK)
    assert first.status == 0
    assert "1 read, 0 unchanged, 0 rejected" in first.out
    assert "137 runs" in first.out
    assert "926.5 GPU-hours" in first.out
    assert "unknown model" in first.err
    jobs = jobledger.query("from jobs order by run_id")

    assert "0 read, 1 unchanged" in cli("run", "--sacct", "sacct.txt").out
    assert dagster_runs() == ["SUCCESS"]

    Path("sacct.txt").unlink()
    ledger.warehouse.database.unlink()
    assert cli("run").status == cli("run", "--sacct", "sacct.txt").status == 0
    assert jobledger.query("from jobs order by run_id").equals(jobs)


def test_exit_status_and_messages_for_bad_input(cli, ledger):
    ledger.write(export_text({}) + "8|cut\n", "in/good.txt")
    ledger.write("Dear \x1b[31mall\n", "in/notes\x1b[2J.txt")
    ledger.write(b"\0", "in/binary")
    mixed = cli("run", "--sacct", "in")
    assert mixed.status == 0
    assert "1 read, 0 unchanged, 2 rejected; 1 line rejected" in mixed.out
    assert "binary: it is a binary file" in mixed.err
    assert "this machine's" in mixed.err
    assert "\x1b" not in mixed.err
    published = ledger.warehouse.database.stat().st_mtime_ns
    assert cli("run", "--sacct", "in/good.txt", "in/binary").status == 1
    assert cli("run", "--sacct", "in/good.txt", "--strict").status == 1
    assert cli("run", "--sacct", "nowhere.txt").status == 1
    assert ledger.warehouse.database.stat().st_mtime_ns == published


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--timezone", "EDT"], "'EDT' is not a time zone"),
        (["run", "--sacct-columns", "JobID,Elapsd"], "'Elapsd' is not a field"),
        (["run", "--config", "absent.toml"], "absent.toml"),
        (["run", "sacct.txt"], "--sacct sacct.txt"),
        (["usage", "--from", "2025-02-01", "--to", "2025-01-01"], "--from is after --to"),
        (["sql", "select 1", "--format", "parquet"], "--output"),
    ],
)
def test_wrong_call_exits_with_2_and_writes_nothing(cli, arguments, message):
    finished = cli(*arguments)
    assert (finished.status, message in finished.err) == (2, True)
    assert not Path("warehouse").exists()


def test_settings_give_sources_and_a_change_shows_in_status_until_the_next_run(cli, ledger, monkeypatch):
    # Where there is an sacct, init turns the pull on.
    monkeypatch.setenv("PATH", str(Path.cwd()))
    ledger.write(export_text({}), "exports/a.txt")
    assert (cli("init").status, cli("init").status) == (0, 1)
    with Path("jobledger.toml").open("a") as settings:
        settings.write("timezone = 'UTC'\n[sources]\nsacct = ['exports']\n")
        settings.flush()
        assert "1 read" in cli("run").out
        assert "newer than the tables" not in cli("status").out
        settings.write("[groups.accounts]\nlab = 'physics'\n")
    assert "newer than the tables" in cli("status").out
    cli("run")
    assert json.loads(cli("usage", "--by", "group", "--format", "json").out)[0]["group_name"] == "physics"


PRICES = "timezone = 'UTC'\n[[cost.rates]]\ngpu_hour = 3"


def cost(warehouse="warehouse"):
    with jobledger.connect(warehouse) as connection:
        return connection.execute("select sum(cost) from usage_costs").fetchone()[0]


def test_the_warehouse_remembers_its_settings_and_a_run_without_them_says_so(cli, ledger):
    settings = ledger.write(PRICES, "etc/site.toml")
    assert "built" not in cli("run", "--config", settings, "--sacct", ledger.write(export_text({}))).err
    again = cli("run", "--sacct", ledger.write(export_text({"JobID": "8"})))
    assert (f"Settings: {settings}" in again.out, cost()) == (True, 12)

    shutil.copytree("warehouse", "copy")
    assert f"built with the settings {settings}, and now has none" in cli("run", "--warehouse", "copy").err
    assert cost("copy") is None

    moved = settings.rename("etc/moved.toml")
    assert f"built with the settings {settings}; now" in cli("run", "--config", moved).err
    assert "built with" not in cli("run", "--config", moved).err
    moved.unlink()
    assert ["now has none" in cli("run").err for _ in range(2)] == [True, True]


def test_a_named_warehouse_is_the_only_one_written(cli, ledger):
    export, settings = ledger.write(export_text({})), ledger.write(PRICES, "etc/site.toml")
    assert cli("run", "--warehouse", "other", "--config", settings, "--sacct", export).status == 0
    assert (cost("other"), Path("warehouse").exists()) == (6, False)


def test_forget_republishes(cli, ledger):
    ledger.add({}).add({"JobID": "8"}).publish()
    assert "1 run," in cli("forget", "export-2.txt").out
    listed = cli("status", "--files").out
    assert ("export-1.txt" in listed, "export-2.txt" in listed) == (True, False)


def test_failure_inside_dagster_is_one_line(cli, ledger):
    ledger.add({})
    next(ledger.warehouse.raw.glob("*/*")).write_text("rot")
    Path("export-1.txt").unlink()
    finished = cli("run")
    warning, error = finished.err.splitlines()
    assert finished.status == 1
    assert "has 3 bytes" in warning
    assert "jobledger forget" in error
    assert dagster_runs() == ["FAILURE"]


def test_demo_marks_what_is_generated_and_spares_real_data(cli, ledger):
    shown = cli("demo", "--warehouse", "demo")
    assert shown.status == 0
    assert "maximiliana.vandenberg" in shown.out
    assert "Generated data" in shown.out
    assert shown.err.count("Look at:") == 1
    assert len(shown.err.splitlines()) == len(set(shown.err.splitlines()))
    assert "demo-sources/settings.toml, and now has none" in Site("demo").settings_warning()
    ledger.add({})
    assert "your own data" in cli("demo").err


def test_each_published_model_is_an_asset_with_lineage_and_each_check_an_asset_check():
    assets = definitions(SitePaths()).resolve_asset_graph()
    names = {key.to_user_string() for key in assets.get_all_asset_keys()}
    assert names & set(load_models()) == {name for name in load_models() if not name.startswith("_")}
    assert dg.AssetKey("jobs") in assets.get(dg.AssetKey("usage_by_user")).parent_keys
    # Through private models.
    assert {dg.AssetKey("raw_sacct"), dg.AssetKey("raw_pull")} < assets.get(dg.AssetKey("jobs")).parent_keys
    assert {key.name for key in assets.asset_check_keys} - {"all_was_read", "nothing_to_look_at"} == {
        check.name for check in load_checks()
    }
    blocking = {key.name for key in assets.asset_check_keys if assets.get_check_spec(key).blocking}
    assert blocking == {check.name for check in load_checks()}


def test_materializing_one_asset_publishes_every_table(ledger):
    ledger.add({})
    result = (
        definitions(SitePaths())
        .resolve_job_def("nightly")
        .execute_in_process(asset_selection=[dg.AssetKey("jobs")])
    )
    [event] = result.get_asset_materialization_events()
    assert event.materialization.metadata["dagster/row_count"].value == 1
    assert len(jobledger.query("from usage_daily")) == 1


def test_a_first_try_without_slurm_says_what_is_missing(cli, ledger, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no sacct on the PATH" in cli("init").out
    ledger.publish()
    finished = cli("reconcile")
    assert (finished.status, "no jobs from sacct" in finished.err) == (1, True)


SIGNAL_IN_A_FINALISER = """
import signal, sys, time
from jobledger.cli import main

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def command(*arguments, **options):
    Garbage()
    time.sleep(30)

main.cli = command
main.program()
"""


def test_a_signal_that_comes_during_a_finaliser_still_stops_the_run():
    finished = subprocess.run([sys.executable, "-c", SIGNAL_IN_A_FINALISER], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr[:26]) == (1, "Error: stopped by a signal")

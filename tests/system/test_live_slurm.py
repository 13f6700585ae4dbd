"""A real Slurm with slurmdbd and MariaDB, and Dagster's own servers in Chromium. The tests follow the lab's clock in order."""

import json
import re
import shutil
import tempfile
import urllib.error
import urllib.request
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from browser import new_page, running_ui, screenshot
from helpers import NEW_YORK
from jobledger import connect
from jobledger.formats.slurm import EXPORT_COLUMNS
from jobledger.sources.sacct.events.source import EVENT_FIELDS
from lab import Lab, jobledger, wait_until

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("slurm")]


@pytest.fixture(scope="module")
def running_lab():
    # The lab's users must be able to enter it, and its sockets need short paths.
    with tempfile.TemporaryDirectory(prefix="lab-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)
        lab = Lab(Path(folder))
        try:
            lab.up()
            yield lab
        finally:
            lab.down()


@pytest.fixture
def slurm(running_lab, monkeypatch):
    monkeypatch.setenv("PATH", str(running_lab.folder / "bin"), prepend=":")
    Path("jobledger.toml").write_text(
        f'timezone = "{NEW_YORK}"\nfirst_day = {running_lab.days[0]}\n[pull]\nenabled = true\nretry_wait_seconds = 0\n'
    )
    return running_lab


def rows(sql):
    with connect() as connection:
        return connection.execute(sql).fetchall()


def test_jobs_are_pulled_while_they_run_and_after_and_agree_with_sreport(slurm):
    days = slurm.days
    long = slurm.submit("alice", 40, "--gres=gpu:a100:2", "-w", "gpu01", "-c", "4", "-J", "two|days")
    array = slurm.submit("bob", 3, "--array=1-3", "-p", "gpu_hopper", "--gres=gpu:h100:1", "-t", "2-0")
    slurm.move_clock(f"{days[0]} 20:00", [array])
    jobledger("run", "--pull", "--from", days[0], "--to", days[0])
    assert rows("select job_name, state, round(gpu_hours) from jobs where user_name = 'alice'") == [
        ("two|days", "RUNNING", 24)
    ]

    # For the next test. gpu01 is only draining, because alice's job goes on.
    slurm.set_state("gpu01,gpu05,mig01", "drain")
    slurm.move_clock(f"{days[1]} 03:20")
    slurm.set_state("gpu03", "down")
    slurm.move_clock(f"{days[1]} 08:45")
    slurm.set_state("gpu03,gpu05", "resume")

    slurm.move_clock(f"{days[2]} 09:00", [long])
    last = slurm.submit("carol", 1, "-w", "old01", "--gres=gpu:1")
    slurm.move_clock(f"{days[2]} 15:00", [last])
    slurm.move_clock(f"{days[3]} 02:00")
    before = rows("from jobs order by all")
    slurm.stop_database()
    try:
        assert (
            "Connection refused"
            in jobledger("run", "--pull", "--from", days[0], "--to", days[2], status=1).stderr
        )
    finally:
        slurm.start_database()
    assert rows("from jobs order by all") == before

    slurm.move_clock("now")
    jobledger("run")
    assert rows("select state, count(*) from jobs group by state") == [("COMPLETED", 5)]
    assert rows("select sum(gpu_count) from cluster_nodes where gpu_model = 'h100'") == [(4,)]
    slurm.shell(f"sacctmgr -Qi rollup {days[0]} {days[3]}")
    compared = json.loads(jobledger("reconcile", "--tolerance", "0", "--format", "json").stdout)
    assert {row["user_name"] for row in compared if row["resource"] == "gres/gpu"} == {
        "alice",
        "bob",
        "carol",
    }
    assert "missing" not in jobledger("status").stdout

    assert "COMPLETED: 3" in jobledger("seff-array", array).stdout
    Path("day.txt").write_text(
        slurm.shell(
            f"sacct -a -X -p -S {days[0]} -o JobID,State,User,Account,Partition,Elapsed,AllocTRES,NodeList"
        )
        + "\n"
    )
    assert "Guests" not in jobledger("day-usage", "day.txt", "--owner", "gpu").stderr
    assert re.search(r"bob.*gpu_hours\W+36\.0", Path("user_dictionary.csv").read_text())


def test_net_capacity_agrees_with_sreport(slurm):
    """The nodes went down in the test above. The second day is the only whole one between the first use and the last."""
    days = slurm.days
    period = f"start={days[1]} end={days[2]}"
    slurm.shell(f"sacctmgr -Qi rollup {days[0]} {days[3]}")
    types = {"h100": "h100", "h200": "nvidia_h200", "v100": "v100"}
    expected = {}
    for model, name in (types | {"all": None}).items():
        tres = f"gres/gpu:{name}" if name else "gres/gpu"
        line = slurm.shell(
            f"sreport -nP -t seconds -T {tres} cluster utilization {period} format=Allocated,Down,PlannedDown,Reported"
        )
        used, down, planned, reported = map(int, line.split("|"))
        expected[model] = (used, down, reported - down - planned)
    assert all(expected[model][1] for model in ("h100", "v100", "all"))
    query = (
        "select coalesce(gpu_model, 'all'), round(3600 * sum(gpu_hours)), round(3600 * sum(down_gpu_hours)), "
        f"round(3600 * sum(net_capacity_gpu_hours)) from occupancy_by_model where usage_date = '{days[1]}' "
        "group by rollup (gpu_model)"
    )
    jobledger("run")
    assert {model: tuple(figures) for model, *figures in rows(query) if model in expected} == expected

    # The same from saved files, as docs/demand.md has them made.
    whole = f"start={days[0]} end={days[4]}"
    Path("events.txt").write_text(
        f"{whole}\n{slurm.shell(f'sacctmgr -P show event {whole} format={EVENT_FIELDS}')}\n"
    )
    Path("jobs.txt").write_text(slurm.shell(f"sacct -a -D -P -S {days[0]} -E now -o {EXPORT_COLUMNS}") + "\n")
    counts = {"a100": 12, "h100": 4, "h200": 4, "v100": 2, "unknown": 6}
    Path("jobledger.toml").write_text(
        f'timezone = "{NEW_YORK}"\n'
        + "".join(
            f'[[capacity]]\ngpu_model = "{model}"\ngpu_count = {count}\n' for model, count in counts.items()
        )
    )
    shutil.rmtree("warehouse")
    jobledger("run", "--sacct", "jobs.txt", "--events", "events.txt")
    assert {model: tuple(figures) for model, *figures in rows(query) if model in expected} == expected


def dagster_runs(address):
    base, _, token = address.partition("?token=")
    query = json.dumps({"query": "{runsOrError{... on Runs{results{status tags{key}}}}}"}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"token {token}"}
    with urllib.request.urlopen(urllib.request.Request(f"{base}graphql", query, headers)) as answer:
        runs = json.load(answer)["data"]["runsOrError"]["results"]
    assert "FAILURE" not in [run["status"] for run in runs]
    return [{tag["key"] for tag in run["tags"]} for run in runs if run["status"] == "SUCCESS"]


def see_groups(page, *groups):
    """Dagster draws only what is in view, and fits its graph to the pane on some loads but not on others."""
    page.get_by_text("raw", exact=True).first.wait_for()

    def are_in_view():
        if all(page.get_by_text(group, exact=True).first.is_visible() for group in groups):
            return True
        # A double click on the background fits it.
        page.locator("[data-svg-viewport]").dblclick(position={"x": 60, "y": 120})
        return False

    wait_until(are_in_view)


def test_a_backfill_in_the_browser_is_one_run_and_publishes_its_days(slurm):
    days = slurm.days
    with running_ui() as address, new_page() as page:
        base = address.partition("?")[0]
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{base}graphql")
        page.goto(address)
        page.goto(f"{base}locations/jobledger/jobs/nightly")
        see_groups(page, "marts")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_role("textbox").fill(f"[{days[0]}...{days[2]}]")
        page.keyboard.press("Enter")
        screenshot(page, "backfill")
        page.get_by_role("button", name=re.compile("Launch")).click()
        wait_until(lambda: dagster_runs(address), 400)
        assert ["dagster/asset_partition_range_start" in tags for tags in dagster_runs(address)] == [True]
        page.goto(f"{base}asset-groups")
        see_groups(page, "sources", "raw", "ledger", "use", "marts")
        screenshot(page, "graph")
        page.goto(f"{base}assets/usage_daily")
        page.get_by_text("weighted_gpu_hours").first.wait_for()
        screenshot(page, "asset")
    assert rows("select distinct usage_date from usage_daily order by 1") == [(day,) for day in days[:3]]


def test_the_daemon_fires_the_schedule_and_cron_runs_show_too(slurm):
    jobledger("run", "--pull", "--from", slurm.days[0], "--to", slurm.days[0])
    due = datetime.now(ZoneInfo(NEW_YORK)) + timedelta(seconds=150)
    with Path("jobledger.toml").open("a") as settings:
        settings.write(f"[schedule]\nhour = {due.hour}\nminute = {due.minute}\n")
    with running_ui() as address:
        wait_until(lambda: len(dagster_runs(address)) == 2, 500)
        assert ["dagster/schedule_name" in tags for tags in dagster_runs(address)] == [True, False]
    assert rows("select count(*) from jobs") == [(5,)]

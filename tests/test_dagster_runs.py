"""What Dagster's UI shows of runs, their checks and their days."""

import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest

import jobledger
from fake_slurm import NEW_YORK, FakeSlurm
from helpers import export_text
from jobledger.defs.days import mark_days, pulled_days
from jobledger.defs.definitions import definitions
from jobledger.defs.home import open_instance
from jobledger.defs.site_paths import SitePaths
from jobledger.defs.watch import Watcher
from jobledger.ingest.file_load import FileLoad
from jobledger.sources.sacct.pull.load import PullLoad
from jobledger.store.manifest import Manifest, PullState, load_manifest, save_manifest
from prometheus_day import dcgm
from prometheus_servers import Scrapes, stand_in_prometheus

REFUSED = "sacct: error: Problem talking to the database: Connection refused\n"
RAW_PULL = dg.AssetKey("raw_pull")
FIVE_DAYS = {
    "dagster/asset_partition_range_start": "2025-06-01",
    "dagster/asset_partition_range_end": "2025-06-05",
}


@pytest.fixture
def instance(ledger):
    with open_instance(ledger.warehouse) as opened:
        yield opened


def launch(instance, **options):
    """As the UI does."""
    job = definitions(SitePaths()).resolve_job_def("nightly")
    return job.execute_in_process(instance=instance, raise_on_error=False, **options)


def findings(instance):
    """Of the latest run: the severity and the text of each check that did not pass, by its asset."""
    events = instance.all_logs(instance.get_runs()[0].run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.dagster_event.event_specific_data for event in events]
    return {
        check.asset_key.to_user_string(): f"{check.severity.value}: {check.description}"
        for check in checks
        if not check.passed
    }


def statuses(instance):
    return [run.status.value for run in reversed(instance.get_runs())]


def run_count():
    return len(jobledger.query("from jobs"))


def test_an_unreadable_export_fails_the_run_by_name_and_the_rest_is_published(ledger, instance):
    ledger.write(REFUSED, "bad.txt")
    ledger.write(export_text({}), "good.txt")
    ledger.write("[sources]\nsacct = ['bad.txt', 'good.txt']\n[report]\noutput = 'r.html'", "jobledger.toml")
    result = launch(instance)
    assert not result.success
    found = findings(instance)
    assert found["raw_sacct"].startswith(f"ERROR: Cannot read {ledger.folder}/bad.txt")
    assert "Connection refused" in found["raw_sacct"]
    assert found["publication"].startswith("WARN: No time zone was given")
    [failure] = result.get_step_failure_events()
    assert "Connection refused" in failure.step_failure_data.error.message
    assert (run_count(), Path("r.html").exists()) == (1, True)


def test_each_exit_with_1_is_a_failed_run_even_with_nothing_new(ledger, instance, cli, monkeypatch):
    ledger.write(export_text({}) + "8|cut\n", "cut.txt")
    assert cli("run", "--sacct", "cut.txt").status == 0
    assert findings(instance)["raw_sacct"].startswith("WARN: Some records were rejected")
    assert cli("run", "--sacct", "cut.txt", "--strict").status == 1
    assert findings(instance)["raw_sacct"].startswith("ERROR: Some records were rejected")
    assert cli("run", "--sacct", "nowhere.txt").status == 1
    assert "no such file" in findings(instance)["raw_sacct"]

    def refuse(load, manifest):
        raise PermissionError(13, "Permission denied", "exports")

    monkeypatch.setattr(FileLoad, "plan", refuse)
    assert cli("run").err == "Error: exports: Permission denied\n"
    assert instance.all_logs(instance.get_runs()[0].run_id)[-1].message == "exports: Permission denied"
    assert statuses(instance) == ["SUCCESS", "FAILURE", "FAILURE", "FAILURE"]


def test_a_command_line_run_is_planned_once_and_can_be_done_again_from_elsewhere(
    ledger, instance, cli, monkeypatch
):
    plans, plan = [], FileLoad.plan
    monkeypatch.setattr(FileLoad, "plan", lambda load, manifest: plans.append(load) or plan(load, manifest))
    ledger.write(REFUSED, "night.txt")
    assert cli("run", "--sacct", "night.txt").status == 1
    assert [load.reader.kind for load in plans].count("sacct") == 1
    [run] = instance.get_runs(dg.RunsFilter(tags={".dagster/repository": "__repository__@jobledger"}))
    assert (run.status.value, run.asset_selection) == ("FAILURE", None)

    ledger.write(export_text({}), "night.txt")
    monkeypatch.setenv("JOBLEDGER_WAREHOUSE", str(ledger.warehouse.root))
    monkeypatch.chdir(ledger.warehouse.root)
    assert launch(instance, run_config=run.run_config).success
    assert run_count() == 1


@pytest.mark.parametrize("selection", [None, [dg.AssetKey("jobs")]], ids=["all", "one-model"])
def test_a_broken_site_check_fails_the_run_and_holds_nothing_back(ledger, instance, selection):
    ledger.add({}).write("select no_such_column from jobs", "own/checks/typo.sql")
    ledger.write('sql_folder = "own"', "jobledger.toml")
    assert not launch(instance, asset_selection=selection).success
    assert findings(instance)["publication"].startswith("ERROR")
    assert "typo.sql is broken" in findings(instance)["publication"]
    assert run_count() == 1


def test_a_run_that_builds_nothing_is_still_judged(ledger, instance, cli):
    # It reads no model, so it is a blocking check of `publication`, and has no result in the second run.
    ledger.add({}).write("from nowhere", "own/checks/broken.sql")
    ledger.write('sql_folder = "own"', "jobledger.toml")
    assert cli("run").status == cli("run").status == 1
    assert statuses(instance) == ["FAILURE", "FAILURE"]
    assert "broken.sql is broken" in findings(instance)["publication"]


def test_a_blocking_check_that_fails_is_shown_and_the_command_line_names_it(ledger, instance, cli):
    ledger.add({}).write("from jobs", "own/checks/no_jobs.sql")
    ledger.write('sql_folder = "own"', "jobledger.toml")
    assert "Error: The new tables failed a check" in cli("run").err
    assert findings(instance)["jobs"].startswith("ERROR")
    assert "no_jobs found" in findings(instance)["publication"]


def test_a_raw_asset_alone_is_judged_too(ledger, instance):
    ledger.write("[sources]\nsacct = ['nowhere']", "jobledger.toml")
    assert not launch(instance, asset_selection=[dg.AssetKey("raw_sacct")]).success
    assert "no such file" in findings(instance)["raw_sacct"]


def test_a_backfill_with_the_pull_off_marks_no_day_and_says_why(instance):
    assert not launch(instance, tags=FIVE_DAYS).success
    assert "2025-06-01 to 2025-06-05. The pull is off" in findings(instance)["raw_pull"]
    assert instance.get_materialized_partitions(RAW_PULL) == set()
    assert instance.get_materialized_partitions(dg.AssetKey("raw_roofline")) == set()


@pytest.mark.parametrize("tags", [{}, FIVE_DAYS], ids=["night", "backfill"])
def test_a_pull_that_reports_a_failure_publishes_the_rest_and_marks_no_day(
    ledger, instance, monkeypatch, tags
):
    def report(load, outcome, connection):
        outcome.has_failed = True
        outcome.complaints.append("pull:c0: Connection refused")

    monkeypatch.setattr(PullLoad, "run", lambda load: None)
    monkeypatch.setattr(PullLoad, "report", report)
    ledger.publish().add({}).write("[pull]\nenabled = true", "jobledger.toml")
    assert not launch(instance, tags=tags).success
    assert findings(instance)["raw_pull"] == "ERROR: pull:c0: Connection refused"
    assert (run_count(), instance.get_materialized_partitions(RAW_PULL)) == (1, set())


def test_a_backfill_past_retention_marks_only_days_with_samples_and_holds_no_pull_back(
    ledger, instance, monkeypatch
):
    slurm = FakeSlurm(ledger.folder, monkeypatch)
    slurm.submit(1, "2025-06-02 10:00", 1)
    slurm.at("2025-06-10 02:30")
    with stand_in_prometheus(
        dcgm(Scrapes(), "g01", 0, 50, "2025-06-04T00:00:00", "2025-06-07T00:00:00")
    ) as server:
        ledger.write(
            f'timezone = "{NEW_YORK}"\npull.enabled = true\nprometheus.url = "{server.url}"', "jobledger.toml"
        )
        assert not launch(instance, tags=FIVE_DAYS).success
    assert "2025-06-01 to 2025-06-03 (UTC): no GPU metrics" in findings(instance)["raw_prometheus"]
    assert (run_count(), len(instance.get_materialized_partitions(RAW_PULL))) == (1, 5)
    mark_days(instance, ledger.warehouse, ledger.configure(timezone=str(NEW_YORK)).settings)
    assert instance.get_materialized_partitions(dg.AssetKey("raw_prometheus")) == {"2025-06-04", "2025-06-05"}


def partitioned_assets():
    graph = definitions(SitePaths()).resolve_asset_graph()
    return {node.key.to_user_string() for node in graph.asset_nodes if node.partitions_def}


def test_the_days_shown_are_the_whole_days_that_status_lists(ledger, instance, monkeypatch):
    slurm = FakeSlurm(ledger.folder, monkeypatch)
    slurm.submit(1, "2025-06-02 10:00", 1)
    ledger.configure(timezone=str(NEW_YORK), first_day=date(2025, 4, 20)).pull(slurm.at("2025-06-04 02:30"))
    mark_days(instance, ledger.warehouse, ledger.settings)
    days = {str(date(2025, 4, 20) + timedelta(number)) for number in range(45)}
    assert (max(days), instance.get_materialized_partitions(RAW_PULL)) == ("2025-06-03", days)
    assert partitioned_assets() == {"raw_pull"}

    manifest = load_manifest(ledger.warehouse)
    manifest.pulls["pull:sacct"].whole_days = [(date(2025, 6, 1), date(2025, 6, 2))]
    save_manifest(ledger.warehouse, manifest)
    mark_days(instance, ledger.warehouse, ledger.settings)
    assert instance.get_materialized_partitions(RAW_PULL) == {"2025-06-01", "2025-06-02"}


def test_an_archive_has_every_day_up_to_its_latest_job(ledger, instance, archive):
    for number, day in enumerate([2, 4]):
        archive.add(number, start=int(datetime(2025, 6, day, 10, tzinfo=NEW_YORK).timestamp()))
    mark_days(instance, ledger.load_archive(archive.root).publish().warehouse, ledger.settings)
    assert partitioned_assets() == {"raw_roofline"}
    marked = instance.get_materialized_partitions(dg.AssetKey("raw_roofline"))
    assert marked == {"2025-06-02", "2025-06-03", "2025-06-04"}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        pytest.param([(1, 2)], [1, 2], id="behind"),
        pytest.param([(3, 4)], [1, 2, 3, 4], id="began-later"),
        pytest.param([(1, 1), (4, 4)], [1, 4], id="gap"),
        pytest.param([], [], id="never-answered"),
    ],
)
def test_a_day_is_missing_while_one_cluster_lacks_it(other, expected):
    def state(ranges):
        return PullState([(date(2025, 6, first), date(2025, 6, last)) for first, last in ranges])

    manifest = Manifest(pulls={"pull:a": state([(1, 4)]), "pull:b": state(other)})
    assert sorted(day.day for day in pulled_days(manifest)) == expected


def test_the_pages_are_reloaded_when_the_settings_change_and_not_for_new_data(ledger):
    ledger.write("timezone = 'UTC'\n[schedule]\nhour = 4", "jobledger.toml")
    watcher, reloads = Watcher(marks_days=False), []
    ledger.add({})
    for text in (None, "[schedule]\nhour = 5", "[schedule]\nhour = 55", None):
        if text:
            ledger.write(text, "jobledger.toml")
        watcher.look(lambda text=text: reloads.append(text))
    assert reloads == ["[schedule]\nhour = 5", "[schedule]\nhour = 55"]


def test_a_copy_of_the_history_does_not_lead_back_to_the_original(ledger, instance, cli, monkeypatch):
    assert cli("run", "--sacct", ledger.write(export_text({}), "night.txt")).status == 0
    shutil.copytree("warehouse", "copy")
    ledger.write(export_text({}, {"JobID": "8"}), "night.txt")
    monkeypatch.setenv("JOBLEDGER_WAREHOUSE", "copy")
    assert launch(None, run_config=instance.get_runs()[0].run_config).success
    assert (run_count(), len(jobledger.query("from jobs", "warehouse"))) == (2, 1)


def test_a_run_that_finds_its_tables_built_still_shows_them_and_is_judged(ledger, instance):
    ledger.write(REFUSED, "bad.txt")
    ledger.write(export_text({}), "good.txt")
    ledger.write("[sources]\nsacct = ['bad.txt', 'good.txt']", "jobledger.toml")
    launch(instance)
    again = launch(instance)
    assert not again.success
    assert "Connection refused" in findings(instance)["raw_sacct"]
    shown = {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in again.get_asset_materialization_events()
    }
    assert shown["jobs"]["dagster/row_count"].value == 1
    assert "gpu_hours" in [each.name for each in shown["usage_daily"]["dagster/column_schema"].schema.columns]

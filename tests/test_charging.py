"""Waits, occupancy, cost, energy and the organisation. The answers are worked out by hand, or by loops here."""

import re
import statistics
from collections import Counter
from datetime import date

import pytest
from pytest import approx

from fake_slurm import FakeSlurm
from helpers import LAB, NEW_YORK, ran, smi_text
from jobledger.errors import JobledgerError
from jobledger.formats.associations import read_associations

CPU_JOB = {"JobID": "9", "AllocTRES": "cpu=10,node=1", "Partition": "cpu"}
OVER_MIDNIGHT = ran("2025-06-02T22:30:00", "2025-06-03T01:30:00", "03:00:00")


def on(gpu_type, count=1, **more):
    return {"AllocTRES": f"cpu=4,gres/gpu:{gpu_type}={count},gres/gpu={count},node=1", **more}


def test_percentiles_of_waits_by_partition_model_and_size(ledger):
    minutes = [0, 1, 2, 3, 5, 8, 13, 21, 34, 55]
    ledger.add(
        *(
            {"JobID": str(100 + each), "Submit": f"2025-06-02T09:{59 - each:02d}:00", "Eligible": "Unknown"}
            for each in minutes
        ),
        on("h100", 8, JobID="1", Partition="big", Eligible="2025-06-02T09:50:00"),
        CPU_JOB,
        {"JobID": "2", "State": "CANCELLED", "End": "2025-06-02T10:00:00", "Elapsed": "00:00:00"},
        {"JobID": "3", "State": "PENDING", "Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00"},
    )
    cuts = statistics.quantiles([60 * (each + 1) for each in minutes], n=100, method="inclusive")
    small, big, cpu = (
        (10, *map(approx, (cuts[49], cuts[89], cuts[98]))),
        (1, 600, 600, 600),
        (1, 3600, 3600, 3600),
    )
    assert ledger.rows("from waits_by_partition") == [("big", *big), ("cpu", *cpu), ("main", *small)]
    of_started = "select gpu_model, job_count, columns('^(median|p9)') from waits_by_model"
    assert ledger.rows(of_started) == [("a100", *small), ("h100", *big), (None, *cpu)]
    assert ledger.rows("from waits_by_size") == [("no GPU", *cpu), ("2-4 GPUs", *small), ("5-8 GPUs", *big)]


def test_gpus_in_use_in_each_hour_of_the_lab(lab):
    expected = Counter()
    row = r"\|gpu_hopper\|(?:[^|]*\|){3}(\d+)\|[^|]*\|(\d+)\|(\d+)\|.*gres/gpu=(\d+)"
    for submit, start, end, gpus in re.findall(row, (LAB / "time-epoch.txt").read_text()):
        for second in range(max(int(start), int(submit)), int(end)):
            expected[second // 3600 * 3600] += int(gpus)
    query = "select epoch(hour_at), round(3600 * sum(gpu_hours)) from usage_hourly where partition_name = 'gpu_hopper' group by 1"
    assert len(expected) > 24 and dict(lab.rows(query)) == expected
    for table in ("occupancy_by_model", "occupancy_by_partition"):
        assert lab.value(f"select sum(gpu_hours) from {table}") == approx(
            lab.value("select sum(gpu_hours) from jobs")
        )


def test_hours_follow_a_clock_that_is_half_an_hour_off_and_keep_undated_runs(ledger):
    ledger.add(OVER_MIDNIGHT, timezone="Asia/Kolkata").add(
        {"JobID": "8"}, without=("Submit", "Start", "End"), timezone="Asia/Kolkata"
    )
    assert ledger.rows(
        "select strftime(hour_at, '%d %H:%M'), gpu_hours from occupancy_by_model order by hour_at"
    ) == [*[("02 22:00", 1), ("02 23:00", 2), ("03 00:00", 2), ("03 01:00", 1)], (None, 2)]


def test_capacity_from_the_settings_counts_idle_hours_and_shared_nodes_once(ledger):
    pools = [
        {"gpu_model": "a100", "gpu_count": 4, "partitions": ["main", "spare", "main"]},
        {"gpu_model": "a100", "gpu_count": 6, "partitions": ["spare"], "from_day": date(2025, 6, 3)},
        {"gpu_model": "h100", "gpu_count": 9, "cluster": "elsewhere"},
    ]
    ledger.configure(capacity=pools).add({}, {"JobID": "8", "Partition": "spare", **OVER_MIDNIGHT})
    # From 10:00 to 02:00 are 14 hours on the first day and 2 on the second.
    sums = "sum(gpu_hours), sum(capacity_gpu_hours), max(occupancy)"
    assert ledger.rows(f"select gpu_model, {sums} from occupancy_by_model group by 1") == [
        ("a100", 8, 14 * 4 + 2 * 10, 0.5)
    ]
    assert ledger.rows(
        f"select partition_name, {sums} from occupancy_by_partition group by 1 order by 1"
    ) == [("main", 2, 16 * 4, 0.5), ("spare", 6, 14 * 4 + 2 * 10, 0.5)]


def test_capacity_from_sinfo_counts_a_node_in_two_partitions_once(ledger, tmp_path, monkeypatch):
    slurm = FakeSlurm(tmp_path, monkeypatch)
    slurm.state["sinfo"] = "8|g01|gpu|gpu:a100:4|x86\n8|g01|spare|gpu:a100:4|x86\n"
    slurm.submit(1, "2025-06-02T10:00", 2)
    ledger.configure(timezone=NEW_YORK, first_day=date(2025, 6, 2)).pull(slurm.at("2025-06-03T02:30"))
    assert ledger.rows("select gpu_model, partitions, gpu_count, source from gpu_capacity") == [
        ("a100", ["gpu", "spare"], 4, "sinfo")
    ]
    ledger.configure(timezone=NEW_YORK, capacity=[{"gpu_model": "a100", "gpu_count": 50}])
    assert ledger.rows(
        "select distinct capacity_gpu_hours from occupancy_by_model where gpu_model = 'a100'"
    ) == [(50,)]


def test_the_rate_of_the_day_holds_and_the_most_specific_wins(ledger):
    rates = [
        {"gpu_model": "a100", "gpu_hour": 2},
        {"gpu_model": "a100", "gpu_hour": 1, "from_day": date(2025, 6, 3)},
        {"partition": "spare", "gpu_hour": 0.25},
        {"cluster": "elsewhere", "gpu_hour": 100},
        {"partition": "cpu", "cpu_hour": 0.5},
        {"gpu_model": "l40s", "gpu_hour": 3, "cpu_hour": 0.25},
    ]
    ledger.configure(cost={"rates": rates}).add(
        {"JobID": "1", "User": "changed", **OVER_MIDNIGHT},
        {"JobID": "2", "User": "spare", "Partition": "spare"},
        on("a100_1g.5gb", 7, JobID="3", User="slices"),
        on("h100", JobID="4", User="unpriced"),
        on("l40s", JobID="5", User="both"),
        CPU_JOB | {"User": "cpu"},
        CPU_JOB | {"JobID": "10", "User": "unpriced cpu", "Partition": "other"},
    ).add({"JobID": "6", "User": "undated"}, without=("Submit", "Start", "End"))
    assert dict(ledger.rows("select user_name, total(cost) from usage_costs group by 1")) == {
        **{"changed": 3 * 2 + 3 * 1, "spare": 0.5, "slices": approx(2), "both": 3 + 4 * 0.25, "cpu": 5},
        **dict.fromkeys(["unpriced", "unpriced cpu", "undated"]),
    }


def test_two_rates_for_the_same_are_refused(ledger):
    with pytest.raises(ValueError, match="two rates give gpu_hour"):
        ledger.configure(cost={"rates": [{"gpu_hour": 1}, {"gpu_hour": 2, "cpu_hour": 1}]})


def test_rgu_hours_are_the_published_ones(ledger):
    published = {
        **{"v100": 2.6, "a100": 4.0, "a100-sxm4-80gb": 4.8, "a100l": 4.8, "h100": 12.2, "b200": 21.0},
        **{"a100_1g.5gb": 0.57, "a100_2g.10gb": 1.14, "a100_3g.20gb": 2.0, "a100_3g.40gb": 2.4},
        **{"h100_1g.10gb": 1.74, "h100_2g.20gb": 3.48, "h100_3g.40gb": 6.1, "mystery": None},
    }
    ledger.add(*(on(name, JobID=str(number), User=name) for number, name in enumerate(published, start=1)))
    assert dict(ledger.rows("select user_name, rgu_hours from usage_costs")) == approx(published, abs=0.01)


def test_billing_hours_are_shared_between_a_runs_models(ledger):
    ledger.add({"AllocTRES": "billing=40,cpu=4,gres/gpu:a100=3,gres/gpu:h100=1,gres/gpu=4"})
    assert ledger.rows("select gpu_model, billing_hours from usage_costs order by 1") == [
        ("a100", 30),
        ("h100", 10),
    ]


ENERGY = "select user_name, total(columns('_kwh$|_kg$')) from usage_costs group by 1 order by 1"


def test_measured_and_estimated_energy_never_cover_the_same_time(ledger, cli):
    ledger.add(
        {"JobID": "1", "User": "estimated"},
        {"JobID": "2", "User": "half", "ConsumedEnergyRaw": "0"},
        {"JobID": "3", "User": "sacct", "ConsumedEnergyRaw": "10800000", **OVER_MIDNIGHT},
        on("mystery", JobID="4", User="unknown"),
    ).add_monitor({"job-2.csv": smi_text([50, 50], range(0, 1801, 60), name="NVIDIA A100")})
    assert (
        ledger.value(
            "select count(measured_carbon_kg) + count(estimated_carbon_kg) + count(cost) from usage_costs"
        )
        == 0
    )

    # An A100 has 400 W, and the samples say 100 W. A kWh makes 1.5 x 200 g.
    ledger.configure(
        energy={"pue": 1.5, "grid_grams_per_kwh": 999}, clusters={"c1": {"grid_grams_per_kwh": 200}}
    )
    expected = [
        ("estimated", None, None, 0.8, None, 0.24),
        ("half", 0.1, None, 0.4, 0.03, 0.12),
        ("sacct", 3, 3, 0, 0.9, 0),
        ("unknown", None, None, None, None, None),
    ]
    assert ledger.rows(ENERGY) == list(map(approx, expected))
    assert (
        ledger.rows("select measured_kwh from usage_costs where user_name = 'sacct'") == [approx((1.5,))] * 2
    )
    text = cli("statement").out
    assert (
        "Measured energy use was 3.1 kWh (0.9 kg CO2e)" in text and "estimated 1.2 kWh (0.4 kg CO2e)" in text
    )
    assert "PUE of 1.5 and 200 g" in text and "no energy figure for 1.0 GPU-hours" in text

    assert ledger.configure(energy={"use_sacct_energy": False}).rows(ENERGY)[2] == approx(
        ("sacct", None, None, 2.4, None, None)
    )


@pytest.mark.parametrize("name", ["parent-name.txt", "tree.txt", "fixed-width.txt"])
def test_the_tree_of_accounts_from_a_real_sacctmgr(name):
    found = read_associations((LAB / "sacctmgr" / name).read_text())
    assert {each.account: each.parent_account for each in found if each.parent_account != "root"} == {
        "optics": "physics",
        "lasers": "optics",
    }


def test_usage_rolls_up_the_organisation(ledger, cli):
    groups = {
        "associations": LAB / "sacctmgr" / "tree.txt",
        "parents": {"physics": "science", "team": "science"},
        "users": {"moved": "team"},
    }
    accounts = ["lasers", "optics", "physics", "ml_lab", ""]
    rows = [
        {"JobID": str(number), "Account": name, "Cluster": "lab"}
        for number, name in enumerate(accounts, start=1)
    ]
    ledger.configure(groups=groups).add(*rows, {"User": "moved", "Cluster": "lab"})
    assert ledger.rows("select department, gpu_hours from usage_by_department") == [
        ("science", 8),
        ("ml_lab", 2),
        (None, 2),
    ]
    assert ledger.rows("select unit, parent_unit, gpu_hours from usage_by_unit") == [
        *[("science", None, 8), ("ml_lab", None, 2), ("physics", "science", 6), ("team", "science", 2)],
        *[("optics", "physics", 4), ("lasers", "optics", 2)],
    ]
    assert (
        cli("usage", "--by", "department", "--format", "csv")
        .out.splitlines()[1]
        .startswith("science,16.0,8.0")
    )


def test_a_wrong_organisation_is_named(ledger):
    with pytest.raises(ValueError, match="lies below itself"):
        ledger.configure(groups={"parents": {"a": "b", "b": "a"}})
    with pytest.raises(JobledgerError, match=r"cut\.txt.*line 3 .* cut short"):
        ledger.configure(
            groups={"associations": ledger.write("   Account\n----------\ngenomics_+\n", "cut.txt")}
        ).publish()


def test_idle_gpus_count_while_only_cpu_jobs_run_and_other_models_are_not_mixed_in(ledger):
    later = CPU_JOB | ran("2025-06-02T19:00:00", "2025-06-02T20:00:00", "01:00:00")
    ledger.configure(capacity=[{"gpu_model": "a100", "gpu_count": 4, "partitions": ["main"]}]).add(
        {}, on("h100", JobID="8"), later
    )
    for table in ("occupancy_by_model", "occupancy_by_partition"):
        assert ledger.rows(
            f"select sum(gpu_hours), sum(capacity_gpu_hours) from {table} where occupancy is not null"
        ) == [(2, 40)]


def test_a_misspelt_partition_and_what_has_no_rate_are_named(ledger, cli):
    rates = [{"partition": "mian", "gpu_hour": 1}, {"partition": "main", "gpu_hour": 3}]
    ledger.configure(cost={"rates": rates}).add({"ConsumedEnergyRaw": "4294967294"}, CPU_JOB)
    assert ledger.rows("select subject from notices where topic = 'unused_name'") == [("mian",)]
    text = cli("statement").out
    assert "cost 6.00. That leaves out 0.0 GPU-hours and 10.0 CPU-hours that have no price." in text
    assert "Measured" not in text


def test_a_group_lies_where_its_accounts_do(ledger):
    ledger.configure(groups={"associations": LAB / "sacctmgr" / "tree.txt", "accounts": {"lasers": "beams"}})
    assert ledger.add({"Cluster": "lab", "Account": "lasers"}).value("select units from organisation") == [
        "physics",
        "optics",
        "beams",
    ]

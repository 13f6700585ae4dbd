"""job_efficiency, its roll-ups and waste: against seff, and against cases worked out by hand."""

import base64
import gzip
import re

import pytest

from helpers import FAULTS, LAB, NEW_YORK, Ledger, export_text, jobstats, ran, smi_text

GIB = 2**30
# With JOB's hour on four CPUs and two GPUs: 25% of the CPUs, of the memory and of the time.
USED = {"TotalCPU": "01:00:00", "ReqMem": "16G", "Timelimit": "04:00:00"}
STEP = {"MaxRSS": "4G", "NTasks": "1"}
QUARTERS = {
    "cpu_efficiency": 0.25,
    "memory_efficiency": 0.25,
    "time_efficiency": 0.25,
    "gpu_efficiency": None,
}
FIRST_HALF, SECOND_HALF = {"End": "2025-06-02T10:30:00"}, {"Start": "2025-06-02T10:30:00"}
CPU_ONLY = "cpu=4,node=1"
# The job's row, its steps, and what its row in job_efficiency has.
CASES = {
    "plain": (
        {},
        [STEP],
        QUARTERS | {"peak_memory_bytes": 4 * GIB, "requested_memory_bytes": 16 * GIB, "note": None},
    ),
    "per-cpu": ({"ReqMem": "4Gc"}, [STEP], QUARTERS),
    "per-node": ({"ReqMem": "8Gn", "AllocTRES": "cpu=4,node=2"}, [STEP], QUARTERS),
    "leaked-flag": ({"ReqMem": f"{2**31 + 4096}Mn"}, [STEP], QUARTERS),
    "whole-node": ({"ReqMem": "0n", "AllocTRES": "cpu=4,mem=16G,node=1"}, [STEP], QUARTERS),
    "all-tasks": (
        {},
        [FIRST_HALF | {"MaxRSS": "1G", "NTasks": "4"}, SECOND_HALF | {"MaxRSS": "3G", "NTasks": "1"}],
        QUARTERS,
    ),
    "overlapping": (
        {},
        [{"MaxRSS": "1G"}, FIRST_HALF | {"MaxRSS": "2G"}, SECOND_HALF | {"MaxRSS": "3G"}],
        QUARTERS,
    ),
    "peaks-that-cannot-coincide": ({}, [{"MaxRSS": "12G"}, {"MaxRSS": "12G"}], {"memory_efficiency": 1}),
    "steps-without-times": (
        {},
        [STEP | {"Start": "", "End": ""}] * 2,
        {
            "memory_efficiency": 0.25,
            "note": "memory of the largest step: the export does not say which steps overlapped",
        },
    ),
    "total-of-tasks": ({}, [{"MaxRSS": "3G", "NTasks": "4", "TRESUsageInTot": "mem=4G,vmem=9G"}], QUARTERS),
    "cpu-time-on-steps": (
        {"TotalCPU": "00:00:00"},
        [STEP | {"TotalCPU": "45:00.000"}, {"TotalCPU": "15:00.000"}],
        QUARTERS,
    ),
    "not-recorded": (
        {"TotalCPU": "00:00:00", "Timelimit": "UNLIMITED"},
        [{"MaxRSS": "0"}],
        dict.fromkeys(QUARTERS),
    ),
    "running": ({"State": "RUNNING", "End": "Unknown"}, [STEP], dict.fromkeys(QUARTERS)),
    "zero-seconds": (
        {"Elapsed": "00:00:00", "End": "2025-06-02T10:00:00"},
        [],
        dict.fromkeys(QUARTERS) | {"impossible": None},
    ),
    "allocated-not-requested": ({"ReqCPUS": "1"}, [], {"cpu_efficiency": 0.25, "note": None}),
    "impossible": (
        {"TotalCPU": "1-08:00:00"},
        [{"MaxRSS": "1T"}],
        {"cpu_efficiency": None, "impossible": "cpu 800%, memory 6400%"},
    ),
    "jobstats": (
        {"AdminComment": jobstats(80, 0)},
        [],
        {"gpu_efficiency": 0.4, "gpu_source": "jobstats", "idle_gpu_count": 1},
    ),
    "jobstats-of-one-gpu": ({"AdminComment": jobstats(80)}, [], {"gpu_efficiency": 0.8, "gpu_coverage": 0.5}),
    "jobstats-short": ({"AdminComment": "JS1:Short"}, [], {"gpu_efficiency": None, "note": None}),
    "jobstats-cut": (
        {"AdminComment": jobstats(80)[:40]},
        [],
        {"gpu_efficiency": None, "note": "the Jobstats summary is damaged or too large"},
    ),
    "jobstats-bomb": (
        {"AdminComment": "JS1:" + base64.b64encode(gzip.compress(b" " * 50_000_000)).decode()},
        [],
        {"note": "the Jobstats summary is damaged or too large"},
    ),
    "gpuutil": (
        {},
        [{"TRESUsageInTot": "gres/gpuutil=120"}, {"TRESUsageInTot": "gres/gpuutil=0"}],
        {"gpu_efficiency": None, "gpu_peak_efficiency": 0.6, "gpu_peak_coverage": 1, "gpu_source": "gpuutil"},
    ),
    "gpuutil-of-half-the-run": (
        {},
        [FIRST_HALF | {"NTasks": "2", "TRESUsageInTot": "gres/gpuutil=20"}],
        {"gpu_peak_efficiency": 0.1, "gpu_peak_coverage": 0.5},
    ),
    "gpuutil-on-mig": (
        {"AllocTRES": "cpu=4,gres/gpu:a100_3g.40gb=1"},
        [{"TRESUsageInTot": "gres/gpuutil=0"}],
        {"gpu_peak_efficiency": None},
    ),
    "gpuutil-without-gpu": (
        {"AllocTRES": CPU_ONLY},
        [{"TRESUsageInTot": "gres/gpuutil=0"}],
        {"gpu_peak_efficiency": None},
    ),
}


def rows_for(job_id, job, steps):
    blank = {"User": "", "Partition": "", "ReqMem": ""}
    return [
        USED | {"JobID": str(job_id)} | job,
        *(blank | {"JobID": f"{job_id}.{number}"} | step for number, step in enumerate(steps)),
    ]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    rows = [
        row
        for number, (name, (job, steps, _)) in enumerate(CASES.items(), 1)
        for row in rows_for(number, job | {"JobName": name}, steps)
    ]
    return Ledger(tmp_path_factory.mktemp("cases")).add(*rows)


def efficiency(ledger, columns, where="true"):
    return ledger.rows(
        f"select {columns} from job_efficiency inner join jobs using (run_id) where {where} order by started_at, job_id"
    )


@pytest.mark.parametrize("name", CASES)
def test_efficiency(cases, name):
    expected = CASES[name][2]
    assert efficiency(cases, ", ".join(expected), f"job_name = '{name}'") == [tuple(expected.values())]


def test_use_that_the_usual_columns_lack_or_misstate(ledger):
    names = ["steps-side-by-side", "cpu-time-only-in-tres", "jobstats-without-steps", "gpuutil-is-a-peak"]
    ledger.load(*(FAULTS / f"{name}.txt" for name in names))
    assert efficiency(
        ledger,
        "job_id, cpu_efficiency, memory_efficiency, gpu_efficiency, gpu_peak_efficiency, gpu_peak_coverage",
    ) == [
        ("41", 0.95, 0.875, None, 0.96, 1),
        ("42", 0.75, 0.25, None, None, None),
        ("43", 0.5, 0.25, 0.8, None, None),
        ("51", None, None, None, 1, 1),
        ("52", None, None, None, 1, 1 / 8),
        ("53", None, None, None, 1, 1),
        ("54", None, None, None, None, None),
        ("55", None, None, None, 0.1, 1),
    ]
    assert ledger.rows(
        "select job_id, wasted_gpu_hours, contains(evidence, 'at most 10.0%') from waste_findings"
    ) == [("55", 9, True)]
    assert ledger.value("select count(impossible) from job_efficiency") == 0


def test_waste_is_only_what_was_measured(ledger):
    """Half the GPUs, half the time, a GPU that was busy for a moment, and a node's failure."""
    burst = smi_text([0, 0], range(0, 3600, 30)) + smi_text([98, 98], [3599]).partition("\n")[2]
    ledger.add_monitor(
        {"resource_monitor_2.csv": smi_text([80, 0], range(0, 2521, 60)), "resource_monitor_3.csv": burst}
    )
    idle = {"AdminComment": jobstats(0)}
    ledger.add(
        {"JobID": "1"} | idle, {"JobID": "2"}, {"JobID": "3"}, {"JobID": "4", "State": "NODE_FAIL"} | idle
    )
    assert ledger.rows(
        "select job_id, kind, round(wasted_gpu_hours, 1), advice[:12] from waste_findings order by all"
    ) == [
        ("1", "idle_gpus", 1, "Request --gp"),
        ("1", "unused_gpus", 1, "Request --gp"),
        ("2", "unused_gpus", 0.7, "Request --gp"),
        ("3", "idle_gpus", 2, "Feed the GPU"),
    ]


def test_requested_cpus_stand_in_with_a_note(ledger):
    ledger.add(USED | {"ReqCPUS": "2"}, without=["AllocTRES"])
    assert efficiency(ledger, "cpu_efficiency, note[:22]") == [(0.5, "against requested CPUs")]


def seff_reports():
    for path in sorted((LAB / "seff").iterdir()):
        for report in re.split(r"(?m)^Job ID: ", path.read_text())[1:]:
            cpu, memory = (
                re.search(r"CPU Utilized: (\d+):(\d+):(\d+)", report),
                re.search(r"Memory Utilized: (\S+) MB", report),
            )
            if cpu:
                yield report.split()[0], int(cpu[1]) * 3600 + int(cpu[2]) * 60 + int(cpu[3]), float(memory[1])


@pytest.mark.parametrize("export", ["full.txt", "noconvert.txt", "full.json.gz", "night-?.txt"])
def test_agrees_with_seff(ledger, export):
    ledger.load(*sorted(LAB.glob(export), reverse=True), timezone=NEW_YORK)
    ours = {
        raw: figures
        for raw, *figures in efficiency(ledger, "job_id_raw, used_cpu_seconds, peak_memory_bytes / 2 ** 20")
    }
    reports = list(seff_reports())
    assert len(reports) > 25
    # seff leaves out the batch script while it runs a step.
    text = (LAB / "noconvert.txt").read_text()
    batch_bytes = dict(re.findall(r"\|batch\|(\d+)\.batch\|.*?,mem=(\d+),pages", text))
    beside_mib = {
        job_id: int(batch_bytes[job_id]) / 2**20 for job_id in re.findall(r"\|(\d+)\.0\|lab\|.*,pages=", text)
    }
    for job_id, cpu_seconds, memory_mib in reports:
        assert ours[job_id][0] == pytest.approx(cpu_seconds, abs=0.5)
        # seff takes one task of job 11's largest step, which had four.
        assert (ours[job_id][1] or 0) == pytest.approx(
            (512572 / 1024 if job_id == "11" else memory_mib) + beside_mib.get(job_id, 0), abs=0.01
        )


def test_roll_ups_weigh_by_resource_hours(ledger):
    """4 CPU-hours at 25% and 12 at 75%; 2 GPU-hours at 100% and 6 at 20%. The other two runs say nothing."""
    longer = ran(
        "2025-06-02T10:00:00",
        "2025-06-02T13:00:00",
        "03:00:00",
        TotalCPU="09:00:00",
        AdminComment=jobstats(20, 20),
    )
    ledger.add(
        USED | {"AdminComment": jobstats(100, 100)},
        longer | {"JobID": "8"},
        {"JobID": "9"},
        {"JobID": "10", "TotalCPU": "9-00:00:00"},
    )
    for table in ("user", "group", "partition"):
        query = f"select job_count, cpu_efficiency, gpu_efficiency, memory_efficiency, idle_gpu_hours from efficiency_by_{table}"
        assert ledger.rows(query) == [pytest.approx((4, 10 / 16, 3.2 / 8, None, 4.8))]
    assert "impossible_efficiency" in ledger.notices()


def test_monitor_files_give_gpu_use(ledger):
    untyped = {"AllocTRES": "cpu=4,gres/gpu=2,node=1"}
    two_nodes = {"AllocTRES": "cpu=4,gres/gpu=2,node=2"}
    stated = {"AdminComment": jobstats(30, 30)}
    jobs = [untyped | stated, stated, untyped, two_nodes, {}, {}, {}]
    ledger.add_monitor(
        {
            "resource_monitor_11.csv": smi_text([90, 0]),
            "resource_monitor_12.csv": smi_text([90, 0], range(0, 361, 60)),
            "13/gpus.csv": smi_text([0, 80, 60, 0]),
            "job-14/a.csv": smi_text([100]),
            "job-14/b.csv": smi_text([50]),
            "resource_monitor_15.csv": smi_text([90, 90], start="2024-01-01 10:00:00"),
            "gpu_16.csv": smi_text([90, 90], start="2025-06-02 15:00:00"),
            "resource_monitor_17.csv": smi_text([90, 0], range(0, 361, 60)),
        }
    ).add(*({"JobID": str(number)} | job for number, job in enumerate(jobs, start=11)))
    assert efficiency(ledger, "gpu_efficiency, gpu_source, gpu_coverage, idle_gpu_count, gpu_energy_kwh") == [
        pytest.approx(row)
        for row in [
            (0.45, "monitor", 1, 1, 0.2),
            (0.3, "jobstats", 1, 0, 0.02),
            (0.7, "monitor", 1, 0, 0.2),
            (0.75, "monitor", 1, 0, 0.2),
            *[(None,) * 5] * 2,
            (0.45, "monitor", 0.1, 1, 0.02),
        ]
    ]
    models = dict(ledger.rows("select job_id, gpu_model from job_gpus inner join jobs using (run_id)"))
    assert (models["11"], models["12"]) == ("h200", "a100")
    assert ledger.rows("select coverage from monitor_runs where job_id = '17'") == [(0.1,)]
    assert "untied_monitor_file" in ledger.notices()


def test_a_file_that_a_requeue_appended_to_is_shared_out(ledger):
    later = ran("2025-06-02T14:00:00", "2025-06-02T15:00:00", "01:00:00")
    ledger.add({"State": "REQUEUED"}, later)
    ledger.add_monitor(
        {"resource_monitor_7.csv": smi_text([20, 20]) + smi_text([80, 80], start="2025-06-02 14:00:00")}
    )
    assert efficiency(ledger, "gpu_efficiency, gpu_coverage") == [
        pytest.approx((0.2, 1)),
        pytest.approx((0.8, 1)),
    ]


@pytest.fixture
def wasteful(ledger):
    fine = {"Timelimit": "01:30:00", "TotalCPU": "03:00:00"}
    jobs = {
        1: (fine | {"AdminComment": jobstats(90, 80)}, [{"MaxRSS": "12G"}]),
        2: (fine | {"AdminComment": jobstats(10, 10)}, []),
        3: (fine | {"AdminComment": jobstats(90, 0), "User": "bo"}, []),
        4: (fine | {"AdminComment": jobstats(0, 0), "State": "FAILED"}, []),
        5: (fine | {"AllocTRES": CPU_ONLY}, []),
        6: (fine | {"AllocTRES": CPU_ONLY, "NodeList": "c01"}, []),
        7: ({"Timelimit": "10:00:00"}, [{"MaxRSS": "1G"}]),
        8: (fine | {"State": "TIMEOUT", "AllocTRES": CPU_ONLY, "NodeList": "c01"}, []),
    }
    ledger.load(
        ledger.write(export_text(*(row for number, job in jobs.items() for row in rows_for(number, *job))))
    )
    return ledger.publish()


def test_waste_is_found_and_counted_once(wasteful):
    columns = "job_id, kind, wasted_gpu_hours, wasted_cpu_hours, wasted_gib_hours, unused_limit_hours"
    assert wasteful.rows(f"select {columns} from waste_findings order by all") == [
        ("2", "idle_gpus", 1.8, 0, 0, 0),
        ("3", "unused_gpus", 1, 0, 0, 0),
        ("4", "failed", 2, 4, 0, 0),
        ("4", "idle_gpus", 2, 0, 0, 0),
        ("5", "cpu_job_on_gpu_node", 0, 4, 0, 0),
        ("7", "memory", 0, 0, 15, 0),
        ("7", "time_limit", 0, 0, 0, 9),
        ("8", "timeout", 0, 4, 0, 0),
    ]
    assert wasteful.rows("select user_name, wasted_gpu_hours from waste_by_user") == [("ann", 3.8), ("bo", 1)]
    assert wasteful.rows("select group_name, wasted_gpu_hours from waste_by_group") == [("lab", 4.8)]
    wasteful.configure(waste={"gpu_efficiency": 0.05})
    assert wasteful.rows("from waste_findings where job_id = '2'") == []


def test_waste_command(wasteful, cli):
    shown = cli("waste")
    assert re.findall(r"Job (\d)", shown.out) == list("423587")
    for words in [
        "1 of 2 GPUs stayed idle (jobstats). Request --gpus=1",
        "used 1.0 of 16.0 GiB. Request --mem=2G",
        "--time=72",
    ]:
        assert words in shown.out
    assert "measured for 8.0 of 10.0 GPU-hours, and 5.2 of those were idle" in shown.err
    assert cli("waste", "--by", "user", "--user", "bo", "--format", "csv").out.splitlines()[1:] == [
        "bo,1,1.0,0.0,0.0,0.0,3"
    ]
    assert re.findall(r"Job (\d)", cli("waste", "--kind", "unused_gpus", "--kind", "memory").out) == list(
        "37"
    )
    assert "ann,2,3.8,0.0," in cli("waste", "--by", "user", "--kind", "idle_gpus", "--format", "csv").out
    assert cli("waste", "--from", "2025-06-03").out == "No waste was found.\n"


def test_advice_of_fewer_gpus_than_nodes_names_the_nodes_too(ledger):
    held = {"AllocTRES": "cpu=4,gres/gpu=4,node=2", "NodeList": "g[01-02]"}
    ledger.add(
        held | {"JobID": "1", "AdminComment": jobstats(90, 0, 0, 0)},
        held | {"JobID": "2", "AdminComment": jobstats(90, 90, 0, 0)},
    ).publish()
    assert ledger.rows("select advice from waste_findings where kind = 'unused_gpus' order by job_id") == [
        ("Request --gpus=1 and no more nodes than that, or start a process for each GPU",),
        ("Request --gpus=2, or start a process for each GPU",),
    ]

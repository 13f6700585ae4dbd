"""An archive's GPU series, tags, walltime and energy. Every job runs for an hour on one node with four GPUs."""

import shutil

import pytest

from archives import GB, PERCENT, WATTS, Archive, data, metric, per_gpu, subcluster
from helpers import Ledger
from jobledger.sources.archive import folder_load
from workers import land_batch_without_gpus

IDS = ["0:0E", "0:13", "0:49", "0:4F"]
GIGABYTES = {"prefix": "G", "base": "B"}


def steady(unit, *levels, steps=60, ids=IDS, timestep=60):
    series = (("n1", gpu, [level] * steps) for gpu, level in zip(ids, levels, strict=False))
    return per_gpu(unit, *series, timestep=timestep)


def of_node(unit, level):
    return metric(unit, ("n1", [level] * 60))


def gpu_archive(root):
    archive = Archive(root)
    topology = {"node": list(range(8)), "accelerators": [{"id": each, "model": "A100"} for each in IDS]}
    archive.describe(subcluster(topology=topology))
    return archive


def add(archive, job_id, gpus=4, metrics=None, **changes):
    resources = [{"hostname": "n1", "accelerators": IDS[:gpus]}]
    meta = {
        "numNodes": 1,
        "numAcc": gpus,
        "resources": resources,
        "shared": "none" if gpus in (0, 4) else "multi_user",
    }
    return archive.add(job_id, data(hosts=["n1"], **metrics or {}), **meta | changes)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpus")
    archive = gpu_archive(folder / "archive")
    tags = [
        {"type": "jobClass", "name": "lowutil", "scope": "global"},
        {"type": "app", "name": "python"},
        {"type": "note", "name": "mine", "scope": "ann"},
    ]
    idle = {"acc_utilization": steady(PERCENT, 0.5), "acc_power": steady(WATTS, 60)}
    add(
        archive,
        1,
        1,
        idle,
        tags=tags,
        walltime=36000,
        energy=0.9,
        energyFootprint={"acc_power": 0.06, "cpu_power": 0.84},
    )
    add(
        archive, 2, 4, {"acc_utilization": steady(PERCENT, 0, 0, 0, 100, ids=IDS[::-1])}, walltime=0, energy=0
    )
    add(archive, 3, 4, {"acc_utilization": of_node(PERCENT, 10), "acc_power": of_node(WATTS, 400)})
    add(archive, 4, 1, {"acc_utilization": of_node(PERCENT, 10), "acc_power": of_node(WATTS, 400)})
    add(archive, 5, 1, {"acc_utilization": steady(PERCENT, 4, 100, 100, 100)})
    parts = {"acc_power": 1.0, "cpu_power": 0.5, "core_power": 0.25}
    add(archive, 6, 4, {"acc_power": steady(WATTS, 250, 250, 250, 250)}, energy=1.75, energyFootprint=parts)
    add(archive, 7, 4, {"acc_utilization": steady(PERCENT, 80, 80, 80, 80)}, walltime=60000)
    add(archive, 8, 4, statistics={"acc_utilization": {"unit": PERCENT, "avg": 0, "min": 0, "max": 0}})
    add(archive, 9, 4, statistics={"acc_utilization": {"unit": PERCENT, "avg": 0.25, "min": 0, "max": 1}})
    add(archive, 10, 0, energy=0.5, energyFootprint={"cpu_power": 0.5}, tags="odd")
    mixed = {
        "nv_util": per_gpu({"base": "%"}, ("n1", "0:13", [10, None, 30, None])),
        "acc_mem_used": per_gpu(GIGABYTES, ("n1", "0:13", [1.048576]), timestep=120),
        "acc_power": steady(GB, 5),
        "nv_gpm_any_tensor_util": per_gpu({"base": "%"}, ("n1", "0:13", [7])),
    }
    add(archive, 11, 2, mixed)
    add(
        archive,
        12,
        4,
        {"acc_power": steady(WATTS, 0, 0, 0, 0)},
        energy=0.5,
        energyFootprint={"acc_power": 0, "cpu_power": 0.5},
    )
    ledger = Ledger(folder).load_archive(archive.root)
    tres = "cpu=4,gres/gpu:h200=4,gres/gpu=4,node=1"
    return ledger.add({"AllocTRES": tres, "Timelimit": "02:00:00"}).publish()


def of_job(ledger, job_id, columns, table="job_efficiency"):
    run = f"select run_id from roofline_jobs where job_id = '{job_id}'"
    return ledger.rows(f"select {columns} from {table} where run_id in ({run}) order by all")


@pytest.mark.parametrize(
    ("job_id", "efficiency", "idle_gpus"),
    [
        pytest.param(1, 0.005, 1, id="half-a-percent"),
        pytest.param(2, 0.25, 3, id="one-of-four"),
        pytest.param(3, 0.1, None, id="node-scope-does-not-say-which"),
        pytest.param(4, None, None, id="node-scope-of-a-shared-node"),
        pytest.param(5, 0.04, 0, id="neighbours-gpus-left-out"),
        pytest.param(7, 0.8, 0, id="run-of-sacct"),
        pytest.param(8, None, None, id="zero-statistic-is-no-measurement"),
        pytest.param(9, 0.0025, 4, id="statistic-without-series"),
    ],
)
def test_gpu_efficiency(loaded, job_id, efficiency, idle_gpus):
    [found] = of_job(loaded, job_id, "gpu_efficiency, idle_gpu_count, gpu_source")
    assert found == (pytest.approx(efficiency), idle_gpus, efficiency and "archive")


def test_idle_gpus_and_spare_time_are_waste(loaded):
    columns = "kind, wasted_gpu_hours, unused_limit_hours"
    assert of_job(loaded, 1, columns, "waste_findings") == [
        ("idle_gpus", pytest.approx(0.995), 0),
        ("time_limit", 0, 9),
    ]
    assert of_job(loaded, 2, columns, "waste_findings") == [("unused_gpus", 3, 0)]
    assert of_job(loaded, 3, columns, "waste_findings") == [("idle_gpus", pytest.approx(3.6), 0)]


def test_walltime_counts_unless_it_is_zero_or_sacct_has_a_limit(loaded):
    assert [of_job(loaded, job, "time_limit_seconds")[0][0] for job in (1, 2, 7)] == [36000, None, 7200]


@pytest.mark.parametrize(
    ("job_id", "of_nodes", "of_gpus"),
    [
        pytest.param(1, None, 0.06, id="shared-node-has-only-its-gpus"),
        pytest.param(2, None, None, id="zero-of-a-migration"),
        pytest.param(3, None, 0.4, id="node-scope"),
        pytest.param(4, None, None, id="node-scope-of-a-shared-node"),
        pytest.param(6, 1.5, 1, id="cores-are-part-of-their-sockets"),
        pytest.param(10, 0.5, None, id="cpu-job"),
        pytest.param(12, None, None, id="gpus-missing-from-the-total"),
    ],
)
def test_energy(loaded, job_id, of_nodes, of_gpus):
    assert of_job(loaded, job_id, "node_energy_kwh, gpu_energy_kwh") == [pytest.approx((of_nodes, of_gpus))]


def test_each_runs_energy_is_counted_once(loaded):
    assert loaded.rows("select sum(measured_kwh) from usage_costs") == [
        (pytest.approx(0.06 + 0.4 + 1.5 + 0.5),)
    ]


def test_samples_have_units_names_and_timesteps_settled(loaded):
    columns = (
        "timestep, gpu_index, gpu_util_percent, round(gpu_memory_mib, 6), power_watts, tensor_active_percent"
    )
    assert of_job(loaded, 11, columns, "archive_gpu_samples") == [
        (0, 1, 10, 1000, None, 7),
        (1, 1, None, 1000, None, None),
        (2, 1, 30, None, None, None),
    ]
    problems = dict(loaded.rows("select job_id, gpu_problem from archive_jobs where gpu_problem is not null"))
    assert problems.keys() == {"4", "11"}
    assert "the unit of acc_power is 'GB/s'" in problems["11"]


def test_gpu_is_known_by_its_id_and_a_node_is_no_gpu(loaded):
    assert of_job(loaded, 2, "gpu_index, mean_gpu_util_percent", "gpu_use") == [
        (0, 100),
        (1, 0),
        (2, 0),
        (3, 0),
    ]
    assert of_job(loaded, 3, "*", "archive_gpu_samples") == of_job(loaded, 3, "*", "gpu_use") == []


def test_tags_leave_out_private_ones(loaded):
    tagged = loaded.rows("select job_id, tags from archive_jobs where tags is distinct from []")
    assert tagged == [("1", ["app:python", "jobClass:lowutil"])]


def test_gpu_job_is_not_judged_by_its_host(loaded):
    found = loaded.rows("""
        select distinct job_id::int, samples.quality, jobs.bound, samples.gpu_count, samples.gpu_model
        from roofline_samples as samples inner join roofline_jobs as jobs using (job_id)
        where job_id in ('1', '7', '10') order by all
    """)
    assert found == [
        (1, "gpu_host", None, 1, "a100"),
        (7, "gpu_host", None, 4, "h200"),
        (10, "ok", "memory", 0, None),
    ]


def test_jobs_of_an_older_reader_are_read_again_if_they_are_still_there(ledger, tmp_path, monkeypatch):
    archive = gpu_archive(tmp_path / "archive")
    _, pruned = (
        add(archive, job, 1, {"acc_utilization": steady(PERCENT, 5)}, walltime=7200) for job in (1, 2)
    )
    with monkeypatch.context() as older:
        older.setattr(folder_load, "land_batch", land_batch_without_gpus)
        ledger.load_archive(archive.root).publish()
    shutil.rmtree(pruned)
    found = ledger.load_archive(archive.root).rows("""
        select job_id, sample_count, gpu_efficiency, time_efficiency
        from roofline_jobs inner join job_efficiency using (run_id) order by all
    """)
    assert found == [("1", 2, 0.05, 0.5), ("2", 2, None, 0.5)]

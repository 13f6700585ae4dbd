"""One day of a small cluster, with a node for each awkward case, and what must come of it from any Prometheus."""

from datetime import UTC, datetime

import pytest

from helpers import SHARED, Ledger, needs_shared, ran
from jobledger.ingest.source import Request
from jobledger.sources.prometheus.load import PrometheusLoad
from prometheus_servers import Scrapes

DAY = "2025-06-02"
NOW = datetime(2025, 6, 3, 2, 30, tzinfo=UTC)
UTIL, MEMORY, POWER = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_POWER_USAGE"
ENGINE = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"


def at(clock, day=DAY):
    return f"{day}T{clock}:00"


def job(number, node, gpus, start="10:00", end="11:00", model="a100", **more):
    start, end = (each if "T" in each else at(each) for each in (start, end))
    elapsed = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    tres = f"cpu=4,gres/gpu:{model}={gpus},gres/gpu={gpus},node=1"
    return {
        "JobID": str(number),
        "JobIDRaw": str(number),
        "NodeList": node,
        "AllocTRES": tres,
        **ran(start, end, f"{elapsed!s:0>8}"),
        **more,
    }


def dcgm(scrapes, host, gpu, metrics, start="10:00", end="11:00", **labels):
    start, end = (each if "T" in each else at(each) for each in (start, end))
    metrics = metrics if isinstance(metrics, dict) else {UTIL: metrics}
    own = {"job": "dcgm", "Hostname": f"{host}.example.org", "gpu": str(gpu), "UUID": f"GPU-{host}-{gpu}"}
    return scrapes.add(metrics, start, end, **own | labels)


def read_prometheus(ledger, url, now=NOW, days=(DAY, DAY), **flags):
    request = Request(ledger.warehouse, ledger.settings, [url], first_day=days[0], last_day=days[1], **flags)
    load = PrometheusLoad(request, now).plan_and_run()
    ledger.configure(**ledger.settings.model_dump(exclude_unset=True))
    return load


def awkward_day():
    scrapes, jobs = Scrapes(), []
    busy = {
        UTIL: lambda number: 60 + 40 * (number % 2),
        MEMORY: lambda number: 1000 if number < 60 else 3000,
        POWER: lambda number: 200 + 100 * (number % 2),
        "DCGM_FI_PROF_SM_ACTIVE": 0.5,
        "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.25,
        "DCGM_FI_PROF_DRAM_ACTIVE": 0.125,
    }
    # Two jobs side by side, by their labels.
    jobs += [job(1, "g01", 2), job(2, "g01", 1)]
    dcgm(scrapes, "g01", 0, busy, hpc_job="1")
    dcgm(scrapes, "g01", 1, {UTIL: 0, MEMORY: 0, POWER: 50}, hpc_job="1")
    dcgm(scrapes, "g01", 2, 30, hpc_job="2")
    dcgm(scrapes, "g01", 3, 0)
    # No labels: the whole node, between the steps' edges; then half of it.
    jobs += [job(3, "g02", 2, "10:02", "11:02"), job(4, "g02", 1, "12:00", "13:00")]
    for gpu, percent in enumerate([20, 40]):
        dcgm(scrapes, "g02", gpu, 100, "09:00", "14:00")
        dcgm(scrapes, "g02", gpu, percent, "10:02", "11:02")
    # An array's task, by its own number, which is requeued.
    jobs += [
        job("5_1", "g03", 1, JobIDRaw="6", State="REQUEUED"),
        job("5_1", "g03", 1, "12:00", "13:00", JobIDRaw="6"),
    ]
    dcgm(scrapes, "g03", 0, 10, hpc_job="6")
    dcgm(scrapes, "g03", 0, 90, "12:00", "13:00", hpc_job="6")
    # A slice, beside an idle one.
    jobs += [job(7, "g04", 1, model="1g.5gb")]
    dcgm(
        scrapes,
        "g04",
        0,
        {ENGINE: 0.4, MEMORY: 4000, POWER: 110},
        GPU_I_ID="8",
        GPU_I_PROFILE="1g.5gb",
        hpc_job="7",
    )
    dcgm(scrapes, "g04", 0, {ENGINE: 0, MEMORY: 6, POWER: 110}, GPU_I_ID="9", GPU_I_PROFILE="1g.5gb")
    # An older exporter, which puts the label on every slice of the card.
    jobs += [job(8, "g05", 1, model="1g.5gb")]
    for instance, share in [("7", 0.9), ("8", 0)]:
        dcgm(scrapes, "g05", 0, {ENGINE: share}, GPU_I_ID=instance, hpc_job="8")
    # Two jobs on one GPU.
    jobs += [job(9, "g06", 1), job(10, "g06", 1)]
    for number in ("9", "10"):
        dcgm(scrapes, "g06", 0, 70, hpc_job=number)
    # DCGM's marks for missing data, in two steps.
    jobs += [job(11, "g07", 1)]
    dcgm(
        scrapes,
        "g07",
        0,
        {UTIL: lambda number: {15: float("nan"), 45: 2.0**47}.get(number, 80)},
        hpc_job="11",
    )
    # The exporter is down for the second half.
    jobs += [job(12, "g08", 1, "10:00", "12:00")]
    dcgm(scrapes, "g08", 0, 50, hpc_job="12")
    # The label outlives the job, and the next job follows another within one step.
    jobs += [
        job(13, "g09", 1, "10:00", "10:31"),
        job(14, "g09", 1, "12:00", "12:32"),
        job(15, "g09", 1, "12:32", "13:00"),
    ]
    dcgm(scrapes, "g09", 0, lambda number: 100 if number < 62 else 0, hpc_job="13")
    dcgm(scrapes, "g09", 0, 10, "12:00", "12:32", hpc_job="14")
    dcgm(scrapes, "g09", 0, 90, "12:32", "13:00", hpc_job="15")
    # Jobstats' exporter, scraped every minute: with a label, and with the id as a value.
    jobs += [job(16, "g10", 1), job(17, "g10", 1)]
    for gpu, labels in enumerate([{"jobid": "16"}, {}]):
        metrics = {
            "nvidia_gpu_duty_cycle": 33 + gpu,
            "nvidia_gpu_memory_used_bytes": 2**31,
            "nvidia_gpu_power_usage_milliwatts": 120_000,
            "nvidia_gpu_jobId": 16 + gpu,
        }
        scrapes.add(
            metrics,
            at("10:00"),
            at("11:00"),
            60,
            job="nvml",
            instance="g10:9445",
            minor_number=str(gpu),
            uuid=f"GPU-{gpu}",
            **labels,
        )
    # slurm-job-exporter counts each job's GPUs from 0.
    jobs += [job(18, "g11", 1), job(19, "g11", 1)]
    for number, more in [(18, {}), (19, {"slurm_job_sm_occupancy_gpu": 1})]:
        scrapes.add(
            {"slurm_job_utilization_gpu": number, **more},
            at("10:00"),
            at("11:00"),
            job="slurm",
            instance="g11:9798",
            gpu="0",
            slurmjobid=str(number),
        )
    # Two exporters on one GPU, and a third series with the id on a node that the job did not have.
    jobs += [job(20, "g12", 1)]
    dcgm(scrapes, "g12", 0, {UTIL: 44, POWER: 100}, hpc_job="20")
    dcgm(scrapes, "other", 0, 0, hpc_job="20")
    scrapes.add(
        {"nvidia_gpu_duty_cycle": 46},
        at("10:00"),
        at("11:00"),
        60,
        job="nvml",
        instance="g12:9445",
        uuid="GPU-g12-0",
        jobid="20",
    )
    # Over midnight, on two nodes without labels.
    jobs += [job(21, "h[1-2]", 2, "23:00", at("01:00", "2025-06-03"))]
    for host in ("h1", "h2"):
        dcgm(scrapes, host, 0, lambda number: 20 if number < 120 else 60, "23:00", at("01:00", "2025-06-03"))
    # Hosts of one scrape job with intervals of their own. Each has a job alone on a GPU, and two that share one.
    for every in (10, 120, 300, 600):
        for name, gpu in [(f"{every}1", 0), (f"{every}2", 1), (f"{every}3", 1)]:
            jobs += [job(name, f"i{every}", 1)]
            dcgm(scrapes, f"i{every}", gpu, 50, every=every, hpc_job=name)
    # Requeued within a step to another GPU of its node, and then back.
    for gpu, start, end, percent in [
        (0, "10:00", "10:32", 10),
        (1, "10:34", "11:32", 50),
        (0, "11:34", "13:00", 90),
    ]:
        jobs += [job(22, "g13", 1, start, end, State="COMPLETED" if percent == 90 else "REQUEUED")]
        dcgm(scrapes, "g13", gpu, percent, start, end, hpc_job="22")
    # No labels, and each of two jobs held as many GPUs as the exporter shows.
    jobs += [job(23, "g14", 1), job(24, "g14", 1, "10:30", "11:30")]
    dcgm(scrapes, "g14", 0, 5, "10:00", "11:30")
    # The second GPU's samples stop after its first minutes.
    jobs += [job(25, "g15", 2)]
    dcgm(scrapes, "g15", 0, 90, hpc_job="25")
    dcgm(scrapes, "g15", 1, 0, "10:00", "10:05", hpc_job="25")
    return scrapes, jobs


def measured(folder, url, jobs):
    ledger = Ledger(folder).configure(timezone="UTC").add(*jobs, timezone="UTC")
    read_prometheus(ledger, url, days=(None, None))
    return ledger.publish()


class Answers:
    """A subclass has the fixture `serve`, a context manager from scrapes to a URL."""

    @pytest.fixture(scope="class")
    @classmethod
    def day(cls, serve, tmp_path_factory):
        scrapes, jobs = awkward_day()
        with serve(scrapes) as url:
            return measured(tmp_path_factory.mktemp("day"), url, jobs)

    @pytest.mark.parametrize(
        ("job_id", "expected"),
        [
            pytest.param("1", [(0.4, 1)], id="by-label"),
            pytest.param("2", [(0.3, 1)], id="by-label-on-the-same-node"),
            pytest.param("3", [(0.3, 55 / 60)], id="whole-node-without-its-edges"),
            pytest.param("4", [(None, None)], id="shared-node"),
            pytest.param("5_1", [(0.1, 1), (0.9, 1)], id="requeued-task"),
            pytest.param("7", [(0.4, 1)], id="slice"),
            pytest.param("8", [(None, None)], id="label-on-every-slice"),
            pytest.param("9", [(None, None)], id="two-jobs-on-one-gpu"),
            pytest.param("11", [(0.8, 50 / 60)], id="marks-for-missing-data"),
            pytest.param("12", [(0.5, 0.5)], id="exporter-down"),
            pytest.param("13", [(1, 30 / 31)], id="stale-label"),
            pytest.param("14", [(0.1, 1)], id="ends-within-a-step"),
            pytest.param("15", [(0.9, 1)], id="begins-within-that-step"),
            pytest.param("16", [(0.33, 1)], id="jobstats-label"),
            pytest.param("17", [(0.34, 1)], id="jobstats-value"),
            pytest.param("18", [(0.18, 1)], id="slurm-job-exporter"),
            pytest.param("20", [(0.44, 1)], id="two-exporters-and-a-stranger"),
            pytest.param("21", [(0.4, 1)], id="two-nodes-over-midnight"),
            *(pytest.param(f"{every}1", [(0.5, 1)], id=f"every-{every}-s") for every in (10, 120, 300, 600)),
            *(
                pytest.param(f"{every}2", [(None, None)], id=f"shared-every-{every}-s")
                for every in (10, 120, 300, 600)
            ),
            pytest.param("22", [(0.1, 1), (0.5, 1), (0.9, 1)], id="requeued-to-another-gpu-and-back"),
            pytest.param("23", [(None, None)], id="whole-node-with-a-later-neighbour"),
            pytest.param("24", [(None, None)], id="whole-node-with-an-earlier-neighbour"),
        ],
    )
    def test_a_run_gets_its_own_samples_only(self, day, job_id, expected):
        query = f"select gpu_efficiency, gpu_coverage from jobs join job_efficiency using (run_id) where job_id = '{job_id}'"
        assert day.rows(f"{query} order by started_at") == [pytest.approx(row) for row in expected]

    @pytest.mark.parametrize(
        ("job_id", "expected"),
        [
            ("1", [("g01", 0, None, 80, 100, 2000, 3000, 250, 300, 0.25, 50, 25, 12.5),
                   ("g01", 1, None, 0, 0, 0, 0, 50, 50, 0.05, None, None, None)]),
            ("7", [("g04", 0, "1g.5gb", 40, 40, 4000, 4000, None, None, None, None, None, None)]),
            ("17", [("g10", 1, None, 34, 34, 2048, 2048, 120, 120, 0.12, None, None, None)]),
            ("19", [("g11", 0, None, 19, 19, None, None, None, None, None, 19, None, None)]),
        ],
    )  # fmt: skip
    def test_each_gpu_has_its_means_and_peaks(self, day, job_id, expected):
        rows = day.rows(
            "select hostname, gpu_index, mig_profile, mean_gpu_util_percent, peak_gpu_util_percent, mean_gpu_memory_mib, "
            "peak_gpu_memory_mib, mean_power_watts, peak_power_watts, energy_kwh, columns('_active_') "
            f"from gpu_use join jobs using (run_id) where job_id = '{job_id}' order by gpu_index"
        )
        assert rows == [pytest.approx(row) for row in expected]

    def test_the_time_series_has_the_steps_that_were_counted(self, day):
        assert day.rows(
            "select count(*), min(sampled_at::timestamptz) = timestamptz '2025-06-02 10:10:00Z', "
            "sum(covered_seconds), avg(gpu_util_percent) "
            "from prometheus_samples join jobs using (run_id) where job_id = '3'"
        ) == [(22, True, 2 * 55 * 60, 30)]

    def test_an_idle_gpu_is_waste(self, day):
        findings = day.rows("select evidence, wasted_gpu_hours from waste_findings where job_id = '1'")
        assert findings == [("1 of 2 GPUs stayed idle (prometheus)", 1)]

    def test_a_glimpse_of_a_gpu_is_no_waste_and_the_sms_activity_is_named(self, day):
        findings = day.rows("select evidence from waste_findings where job_id in ('19', '25')")
        assert findings == [("1 GPU(s) were 19.0% busy for 1.0 h (prometheus, by the SMs' activity)",)]

    def test_what_is_left_out_or_differs_is_named(self, day):
        notices = dict(day.rows("select topic, run_count from notices"))
        assert (notices["shared_node"], notices["too_many_gpus"], notices["no_own_step"]) == (3, 1, 10)
        noted = day.rows("select job_id from jobs join job_efficiency using (run_id) where note like '%SMs%'")
        assert noted == [("19",)]

    @needs_shared
    def test_real_scrapes_give_their_own_values(self, serve, tmp_path):
        def add(name, relabel=lambda labels: labels):
            scrapes.add_scrape(
                (SHARED / "public/prometheus" / name).read_text(), at("10:00"), at("11:00"), relabel
            )

        scrapes = Scrapes()
        add(
            "dcgm-a100-mig-four-slices.prom",
            lambda labels: labels | {"hpc_job": "30"} if labels["GPU_I_ID"] == "8" else labels,
        )
        for name in (
            "dcgm-a100-mig-off.prom",
            "dcgm-t4.prom",
            "dcgm-jobstats-fork-mig.prom",
            "slurm-job-exporter.prom",
        ):
            add(name)
        jobs = [
            job(30, "m1", 1),
            job(31, "nvidia-dcgm-exporter-s228n", 2),
            job(32, "nvidia-dcgm-exporter-drqwq", 1),
        ]
        with serve(scrapes) as url:
            ledger = measured(tmp_path, url, [*jobs, job(4, "n4", 1), job(51234567, "della-l01g1", 1)])
        assert ledger.rows(
            "select job_id, mig_profile, mean_gpu_util_percent, peak_gpu_memory_mib from gpu_use join jobs using (run_id) "
            "where job_id <> '31' or gpu_index = 1 order by job_id"
        ) == [
            ("30", "1g.5gb", pytest.approx(40.8493), 4384),
            ("31", None, 0, 5),
            ("32", None, 0, 0),
            ("4", None, pytest.approx(66.4536), 8740929536 / 2**20),
            ("51234567", "1g.10gb", None, 8543),
        ]

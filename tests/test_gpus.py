"""Counting GPUs, naming their models, and what an hour on each is worth."""

import csv
import re
from pathlib import Path

import pytest
from pytest import approx

from helpers import SHARED, needs_shared
from jobledger.config import Gpus, Settings
from jobledger.errors import WrongCallError
from jobledger.gpus import catalog as catalog_module
from jobledger.gpus.catalog import build_catalog, devices
from jobledger.gpus.site import SiteGpus

NAMES = SiteGpus(Settings()).names


@pytest.mark.parametrize(
    ("name", "model", "profile"),
    [
        ("a10", "a10", None),
        ("a100_80", "a100", None),
        ("a100_40gb", "a100", None),
        ("a100l", "a100", None),
        ("NVIDIA A100-PCIE-40GB", "a100", None),
        ("RTX A4000", "rtx_a4000", None),
        ("l4", "l4", None),
        ("l40s", "l40s", None),
        ("nvidia_gh200", "gh200", None),
        ("gb200", "gb200", None),
        ("nvidia_h100_80gb_hbm3", "h100", None),
        ("h100_80gb_pcie", "h100_pcie", None),
        ("NVIDIA H200 NVL", "h200_nvl", None),
        ("Tesla V100S-PCIE-32GB", "v100s", None),
        ("rtx2080ti", "rtx_2080_ti", None),
        ("rtx6000", "rtx_6000", None),
        ("Quadro RTX 6000", "quadro_rtx_6000", None),
        ("NVIDIA RTX 6000 Ada Generation", "rtx_6000_ada", None),
        ("nvidia_rtx_pro_6000_blackwell_server_edition", "rtx_pro_6000", None),
        ("NVIDIA RTX A6000", "rtx_a6000", None),
        ("AMD Instinct MI250X", "mi250x", None),
        ("nvidia_h200_3g.71gb", "h200", "3g.71gb"),
        ("nvidia_h100_80gb_hbm3_1g.10gb", "h100", "1g.10gb"),
        ("h100_1.10", "h100", "1g.10gb"),
        ("h100_10gb", "h100", "1g.10gb"),
        ("h100_40gb", "h100", "3g.40gb"),
        ("a100_1g.5gb+me", "a100", "1g.5gb"),
        ("2g.20gb", None, "2g.20gb"),
        ("a800_20gb", "a800", "3g.20gb"),
        ("a100_3g", "a100", "3g"),
        ("a100_pcie_4.0", "a100", None),
        ("a100_mig", None, None),
        ("h100_47gb", None, None),
        ("nvidia", None, None),
        ("rtx30", None, None),
        ("mi300", None, None),
        ("a1000", None, None),
        ("a100_or_h100", None, None),
    ],
)
def test_names_match_on_whole_tokens(name, model, profile):
    assert NAMES.identify(name) == (model, profile)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("NVIDIA GeForce GTX 1080 Ti", "gtx_1080_ti"),
        ("GeForce GTX 1080", "gtx_1080"),
        ("1080ti", "gtx_1080_ti"),
        ("gtx1080ti", "gtx_1080_ti"),
        ("geforce_1080", "gtx_1080"),
        ("GeForce GTX 1060 6GB", "gtx_1060"),
        ("gtx1060_6g", "gtx_1060"),
        ("RTX 3070 7.79GB", "rtx_3070"),
        ("GeForce RTX 2080 SUPER", "rtx_2080_super"),
        ("GeForce RTX 2070 with Max-Q Design", "rtx_2070_max_q"),
        ("GeForce RTX 2080 Super with Max-Q Design", "rtx_2080_super_max_q"),
        ("geforce_rtx_3090", "rtx_3090"),
        ("3090_ti", "rtx_3090_ti"),
        ("NVIDIA GeForce RTX 3070 Ti Laptop GPU", "rtx_3070_ti_laptop"),
        ("NVIDIA GeForce RTX 3050 6GB Laptop GPU", "rtx_3050_laptop"),
        ("NVIDIA GeForce RTX 4070 Laptop GPU", "rtx_4070_laptop"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "rtx_4070_ti_super"),
        ("nvidia_geforce_rtx_4090_laptop_gpu", "rtx_4090_laptop"),
        ("4090_mobile", "rtx_4090_laptop"),
        ("NVIDIA GeForce RTX 4090 D", "rtx_4090_d"),
        ("4090d", "rtx_4090_d"),
        ("NVIDIA GeForce RTX 5090 D", "rtx_5090"),
        ("TITAN X (Pascal)", "titan_x"),
        ("GeForce GTX TITAN X", "gtx_titan_x"),
        ("NVIDIA TITAN Xp", "titan_xp"),
        ("titanrtx", "titan_rtx"),
        ("Quadro RTX 5000", "quadro_rtx_5000"),
        ("Quadro RTX 5000 with Max-Q Design", "quadro_rtx_5000_max_q"),
        ("NVIDIA T1000 8GB", "quadro_t1000"),
        ("rtx_a4500", "rtx_a4500"),
        ("NVIDIA RTX A2000 8GB Laptop GPU", "rtx_a2000_laptop"),
        ("NVIDIA RTX A5000 Laptop GPU", "rtx_a5000_laptop"),
        ("NVIDIA RTX 5000 Ada Generation", "rtx_5000_ada"),
        ("a5000_ada", "rtx_5000_ada"),
        ("NVIDIA RTX 5000 Ada Generation Laptop GPU", "rtx_5000_ada_laptop"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "rtx_4000_ada_sff"),
        ("NVIDIA RTX PRO 4000 Blackwell SFF Edition", "rtx_pro_4000_sff"),
        ("NVIDIA RTX PRO 5000 Blackwell Generation Laptop GPU", "rtx_pro_5000_laptop"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "rtx_pro_6000"),
        ("Tesla K40m", "k40"),
        ("Tesla P4", "tesla_p4"),
        ("NVIDIA A2", "nvidia_a2"),
        ("NVIDIA A10G", "a10g"),
        ("NVIDIA A800-SXM4-80GB", "a800"),
        ("8 x NVIDIA H20", "h20"),
        ("H20-3e", "h20"),
        ("NVIDIA H800 PCIe", "h800_pcie"),
        ("NVIDIA GB10", "gb10"),
        ("NVIDIA B300 SXM6 AC", "b300"),
        ("NVIDIA GB300", "gb300"),
        ("A100 80 GB 300 W", "a100"),
        ("gh200_super_chip", "gh200"),
        ("rtx3090_m", "rtx_3090"),
        ("mi250", "mi250x"),
        ("AMD Instinct MI250X/MI250", "mi250x"),
        ("AMD Instinct MI250", "instinct_mi250"),
        ("Radeon RX 7900 XTX", "rx_7900_xtx"),
    ],
)
def test_most_specific_card_wins(name, model):
    assert NAMES.identify(name) == (model, None)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("NVIDIA GeForce RTX 4090 Ti", id="unlisted-ti"),
        pytest.param("RTX 5080 SUPER", id="unlisted-super"),
        pytest.param("RTX 3090 Laptop GPU", id="unlisted-laptop"),
        pytest.param("RTX 3080 with Max-Q Design", id="unlisted-max-q"),
        pytest.param("NVIDIA GeForce RTX 3050 A Laptop GPU", id="cut-down-laptop"),
        pytest.param("Quadro RTX 6000 Mobile", id="unlisted-mobile"),
        pytest.param("NVIDIA RTX 2000 Ada Generation Embedded GPU", id="unlisted-embedded"),
        pytest.param("NVIDIA RTX PRO 4500 Blackwell Server Edition", id="unlisted-server"),
        pytest.param("GeForce GTX 980M", id="mobile-suffix"),
        pytest.param("rtx_2080_s", id="super-or-short"),
        pytest.param("GeForce GTX TITAN Black", id="unlisted-titan"),
        pytest.param("Radeon RX 6800/6800 XT / 6900 XT", id="several-cards"),
        pytest.param("rtx5000", id="quadro-ada-or-pro"),
        pytest.param("titan", id="any-titan"),
        pytest.param("1080", id="bare-number"),
        pytest.param("gpu_2080", id="number-in-a-partition"),
        pytest.param("video_1080p", id="resolution"),
        pytest.param("p4", id="fourth-partition"),
        pytest.param("a2-highgpu-1", id="cloud-machine-with-an-a100"),
    ],
)
def test_name_never_gets_the_factor_of_a_sibling(name):
    assert NAMES.identify(name) == (None, None)


def test_card_that_the_site_added_keeps_its_own_key():
    names = SiteGpus(
        Settings(gpus=Gpus(h200_factors={"1080ti": 0.02, "rtx_4090_ti": 0.2, "titan": 0.1}))
    ).names
    cases = {
        "1080ti": "1080ti",
        "GeForce GTX 1080 Ti": "1080ti",
        "GeForce GTX 1080": "gtx_1080",
        "RTX 4090 Ti": "rtx_4090_ti",
        "TITAN Xp": "titan_xp",
    }
    assert {name: names.identify(name).gpu_model for name in cases} == cases


@pytest.mark.parametrize(
    ("model", "factor", "is_doubted"),
    [
        pytest.param("gtx_1080_ti", 0.012, False, id="fp32: 3584 x 1.582 GHz x 2 = 11.3"),
        pytest.param("gtx_1660_ti", 0.012, False, id="packed-fp16: 1536 x 1.77 GHz x 4 = 10.9"),
        pytest.param("rtx_2080_super", 0.046, False, id="turing-geforce: 3072 x 1.815 GHz x 8 = 44.6"),
        pytest.param("quadro_rtx_5000", 0.091, False, id="turing-quadro: 3072 x 1.815 GHz x 16 = 89.2"),
        pytest.param("rtx_3080", 0.061, False, id="geforce: 8704 x 1.71 GHz x 4 = 59.5"),
        pytest.param("rtx_4090_laptop", 0.081, True, id="laptop: 9728 x 2.04 GHz x 4 = 79.4"),
        pytest.param("rtx_5000_ada", 0.27, False, id="workstation: 12800 x 2.55 GHz x 8 = 261"),
        pytest.param("gb10", 0.13, True, id="from-sparse-fp4: 1000 / 8 = 125"),
        pytest.param("h20", 0.15, False, id="published: 148"),
        pytest.param("instinct_mi250", 0.19, False, id="half-a-board: 362 / 2 = 181"),
    ],
)
def test_factor_follows_from_cores_and_clock(model, factor, is_doubted):
    found = build_catalog(Gpus())[model]
    assert (found.h200_factor, found.factor_doubt is not None) == (factor, is_doubted)


def test_every_device_cites_a_source_that_the_manual_lists():
    manual = (Path(__file__).parent.parent / "docs" / "gpus.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| ([A-Z]{2}) \|", manual, re.M))
    with Path(catalog_module.__file__).with_name("devices.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["device"] for row in rows if not set(row["sources"].split(" ")) <= listed] == []


def test_every_model_is_found_by_its_key():
    assert [model for model in devices() if NAMES.identify(model) != (model, None)] == []


def test_aliased_slice_stays_a_slice():
    names = SiteGpus(
        Settings(gpus=Gpus(aliases={"1g.10gb": "a100", "h100": "h100_pcie", "small": "a30_1g.6gb"}))
    ).names
    assert list(map(names.identify, ["1g.10gb", "h100_40gb", "small"])) == [
        ("a100", "1g.10gb"),
        ("h100_pcie", "3g.40gb"),
        ("a30", "1g.6gb"),
    ]


def test_every_device_is_found_by_its_own_name():
    wrong = {
        device["device"]: found
        for model, rows in devices().items()
        for device in rows
        if (found := NAMES.identify(device["device"])) != (model, None)
    }
    assert wrong == {}


@needs_shared
def test_catalog_has_every_device_of_the_reference_table():
    table = (SHARED / "formats" / "gpus.md").read_text().split("- **[a]**")[0]
    rows = [line.split("|")[1:3] for line in table.splitlines() if line.startswith("| ")][2:]
    assert len(rows) > 40
    for name, rate in rows:
        rates = [device["bf16_tflops"] for device in devices()[NAMES.identify(name).gpu_model]]
        assert float(re.match(r" ([\d.]+)", rate)[1]) in rates, name


def test_default_factors_are_the_audits_and_else_rounded_up():
    factors = {key: model.h200_factor for key, model in build_catalog(Gpus()).items()}
    expected = {
        "a40": 0.15,
        "rtx_pro_6000": 0.76,
        "unknown": 0.5,
        "t4": 0.066,
        "b200": 2.3,
        "gh200": 1,
        "h100_pcie": 0.77,
    }
    assert {key: factors[key] for key in expected} == expected


def test_datasheet_factors_guess_nothing():
    catalog = build_catalog(Gpus(factors="datasheet", h200_factors={"l40s": 0.4}))
    assert [catalog[key].h200_factor for key in ("a100", "unknown", "rtx_6000", "l40s")] == [
        312 / 989,
        None,
        None,
        0.4,
    ]


def gpus_by_job(ledger):
    found = {}
    for job, model, count in ledger.rows(
        "select job_name, gpu_model, job_gpus.gpu_count from jobs left join job_gpus using (run_id)"
    ):
        found.setdefault(job, {}).update({model: count} if model else {})
    return found


def test_each_gpu_is_counted_once(ledger):
    cases = {
        "cpu=8,gres/gpu=2": {"unknown": 2},
        "gres/gpu:l4=1": {"l4": 1},
        "gres/gpu:l4=1,gres/gpu=1": {"l4": 1},
        "gres/gpu=3,gres/gpu:a40=1": {"a40": 1, "unknown": 2},
        "gres/gpu:a100=1,gres/gpu:a100_80=2": {"a100": 3},
        "gres/gpumem=9G,gres/gpuutil=80": {},
        "gres/shard=3": {},
        "cpu=1,gres/gpu=0": {},
        "GRES/GPU:A100=4": {"a100": 4},
    }
    ledger.add(
        *({"JobID": str(number), "JobName": tres, "AllocTRES": tres} for number, tres in enumerate(cases))
    )
    assert gpus_by_job(ledger) == cases


def test_old_gres_columns(ledger):
    cases = {
        "/gpu:2": {"unknown": 6},
        "/gpu": {"unknown": 3},
        "/gpu:v100:2,mic:1": {"v100": 6},
        "/gpu:v100": {"v100": 3},
        "/PER_NODE:gpu:8": {"unknown": 24},
        "/PER_JOB:gpu:4": {"unknown": 4},
        "/gpumem:10": {},
        "gpu:6/gpu:2": {"unknown": 6},
        "7696487:6/": {"unknown": 6},
        "/PER_TASK:gpu:1": {},
    }
    rows = [
        dict(
            zip(("AllocGRES", "ReqGRES"), name.split("/"), strict=True),
            JobID=str(number),
            JobName=name,
            NNodes="3",
        )
        for number, name in enumerate(cases)
    ]
    assert gpus_by_job(ledger.add(*rows, without=["AllocTRES"])) == cases
    assert ledger.rows("select job_name from jobs where gpu_count is null") == [("/PER_TASK:gpu:1",)]


def test_mig_slice_is_one_gpu_and_its_share_of_a_card(ledger):
    types = ["a100_3g.40gb", "a30_2g.12gb", "1g.10gb"]
    ledger.add(
        *({"JobID": str(number), "AllocTRES": f"gres/gpu:{name}=1"} for number, name in enumerate(types))
    )
    assert ledger.rows("select gpu_model, mig_profile, columns('_hours$') from job_gpus order by 1") == [
        ("a100", "3g.40gb", 1, approx(0.32 * 3 / 7), approx(209.1 * 3 / 7)),
        ("a30", "2g.12gb", 1, approx(0.17 / 2), None),
        ("unknown", "1g.10gb", 1, approx(0.5 / 7), None),
    ]


def test_settings_name_models_by_alias_node_and_partition_in_history_too(ledger):
    cases = {
        "rtx30 g01 main": "rtx_3090",
        "gtx1080ti g01 main": "gtx_1080_ti",
        "- old[1-2] legacy": "v100",
        "nvidia old1 main": "v100",
        "- g01 legacy": "p100",
        "a100 old1 legacy": "a100",
        "- old[2-3] legacy": "unknown",
        "- old1,g01 main": "unknown",
        "h100 pcie1 main": "h100_pcie",
        "h100_1g.10gb pcie1 main": "h100_pcie",
        "h100 g01 main": "h100",
        "- g01 own": "a40",
    }
    rows = []
    for number, name in enumerate(cases):
        gpu_type, nodes, partition = name.split()
        tres = "gres/gpu=1" if gpu_type == "-" else f"gres/gpu:{gpu_type}=1"
        rows.append(
            {
                "JobID": str(number),
                "JobName": name,
                "AllocTRES": tres,
                "NodeList": nodes,
                "Partition": partition,
            }
        )
    ledger.add(*rows).publish().configure(
        gpus={
            "aliases": {"RTX30": "rtx_3090"},
            "h200_factors": {"gtx_1080_ti": 0.011},
            "weights": {"gtx_1080_ti": 10},
            "nodes": {"old[1-2]": "v100", "old3": "t4"},
            "node_aliases": {"pcie[1-4]": {"h100": "h100_pcie"}},
            "partitions": {"legacy": "p100", "own": "t4"},
        },
        clusters={"c1": {"gpu_partitions": {"own": "a40"}}},
    )
    assert gpus_by_job(ledger) == {name: {model: 1} for name, model in cases.items()}
    assert ledger.rows("select h200_hours, weighted_gpu_hours from jobs where job_id = '1'") == [
        (approx(0.011), 10)
    ]


def test_nodes_with_a_whole_card_and_a_slice_settle_no_model(ledger):
    ledger.configure(gpus={"nodes": {"g1": "a100", "g[2-3]": "a100_1g.5gb"}}).add(
        {"JobID": "1", "AllocTRES": "gres/gpu=2", "NodeList": "g[1-2]"},
        {"JobID": "2", "AllocTRES": "gres/gpu=2", "NodeList": "g[2-3]"},
    )
    query = "select gpu_model, mig_profile from job_gpus join jobs using (run_id) order by job_id"
    assert ledger.rows(query) == [("unknown", None), ("a100", "1g.5gb")]


def test_one_clusters_gpu_partition_says_nothing_of_anothers_with_that_name(ledger):
    ledger.configure(clusters={"c1": {"gpu_partitions": {"main": "a40"}}})
    ledger.add({"Cluster": "c1", "AllocTRES": "cpu=4"}, {"Cluster": "c2", "AllocTRES": "cpu=4"})
    assert ledger.rows("select cluster, gpu_hours from jobs order by cluster") == [("c1", None), ("c2", 0)]


def test_a_new_spelling_in_the_catalog_reaches_the_stored_runs(ledger, monkeypatch):
    ledger.add({"AllocTRES": "gres/gpu:ampere=1"})
    assert ledger.value("select gpu_model from job_gpus") == "unknown"
    monkeypatch.setitem(catalog_module.model_facts()["spellings"], "a100", ["ampere"])
    assert ledger.publish().value("select gpu_model from job_gpus") == "a100"


@pytest.mark.parametrize(
    ("gpus", "message"),
    [
        ({"partitions": {"gpu": "a1000"}}, "gpus.partitions names 'a1000'"),
        ({"weights": {"h10": 1}}, "gpus.weights names 'h10'"),
        ({"h200_factors": {"A100": 1}}, "write it as 'a100'"),
        ({"nodes": {"g[1-2]": "a100", "g2": "t4"}}, "node g2 two GPU models"),
        ({"nodes": {"g[1-2]": "a100", "g2": "a100"}}, "node g2 a GPU model twice"),
    ],
)
def test_wrong_model_in_the_settings_is_named(gpus, message):
    with pytest.raises(WrongCallError, match=message):
        SiteGpus(Settings.model_validate({"gpus": gpus}))


def test_a_run_on_two_models_has_the_h200_hours_of_the_one_with_a_factor(ledger):
    ledger.configure(gpus={"factors": "datasheet"}).add({"AllocTRES": "cpu=1,gres/gpu:h200=1,gres/gpu=3"})
    assert ledger.rows("select gpu_hours, h200_hours from jobs") == [(3, 1)]

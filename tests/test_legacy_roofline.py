"""`jobledger roofline`, against its rules and against the script that it replaces."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import jobledger
from archives import START, Archive, data, subcluster
from helpers import SHARED, needs_shared
from jobledger.demo.generated_archive import CLUSTER, write_archive


def written(folder="roofline_dataframes"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*"))


@needs_shared
@pytest.mark.parametrize("source", ["generated", "emmy", "edges"])
def test_same_files_rows_and_values_as_the_old_script(cli, ledger, archive, source):
    base = {
        "generated": Path("generated", CLUSTER),
        "emmy": SHARED / "public/clustercockpit/emmy-v3/emmy",
        "edges": archive.folder,
    }[source]
    write_archive(Path("generated"), job_count=8, days=2)
    archive.describe(subcluster(), subcluster("odd", scalar=400, simd=50))
    # On both knees, at each filter's limit, and just past it.
    points = [
        (25, 50),
        (200, 50),
        (420, 100),
        (420.1, 100),
        (1, 100),
        (0.99, 50),
        (1, 100.1),
        (100, 0.1),
        (100, 0.09),
        (0, 5),
        (60, 30),
    ]
    series = data(*([float(value) for value in side] for side in zip(*points, strict=True)))
    for job_id, changes in enumerate(
        [{}, {"subCluster": "odd"}, {"subCluster": None}, {"duration": 59}, {"duration": 60}]
    ):
        archive.add(job_id, series, **changes)

    old = ["--base-path", base, "--output-dir", "old", "--done-file", "old.txt", "--processes", "1"]
    subprocess.run(
        [sys.executable, SHARED / "reference/roofline_dataframes.py", *old],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    assert cli("roofline", "--base-path", base, "--processes", "1").status == 0
    assert written() == written("old") != []
    assert Path("done.txt").read_text() == Path("old.txt").read_text()
    for name in written():
        read = pd.read_csv if name.endswith(".csv") else pd.read_pickle
        pd.testing.assert_frame_equal(
            read(Path("roofline_dataframes", name)), read(Path("old", name)), rtol=1e-14, atol=0
        )

    ledger.load_archive(base).publish()
    points = jobledger.query("from roofline_legacy_points order by job_id, node_num, timestep")
    frames = pd.concat(
        [pd.read_pickle(path) for path in sorted(Path("old").rglob("*.pkl"))], ignore_index=True
    )
    assert list(points.columns[26:]) == ["cluster", "started_at", "hostname"]
    pd.testing.assert_frame_equal(points.iloc[:, :26], frames, rtol=1e-14, atol=0, check_dtype=False)


@pytest.mark.parametrize(
    ("save_format", "readers"),
    [
        ("csv", {".csv": pd.read_csv}),
        ("pickle", {".pkl": pd.read_pickle}),
        ("both", {".csv": pd.read_csv, ".pkl": pd.read_pickle}),
        ("compressed", {".csv.gz": pd.read_csv, ".pkl.gz": pd.read_pickle}),
        ("parquet", {".parquet": pd.read_parquet}),
        ("hdf5", {".h5": lambda path: pd.read_hdf(path, "dataframe")}),
    ],
)
def test_every_format_has_the_26_columns_with_the_scripts_regions(cli, archive, save_format, readers):
    archive.add(12034, data([10, 100, 300, 0, 500], [50] * 5, hosts=["n1"]), file="data.json")
    cli("roofline", "--base-path", archive.folder, "--save-format", save_format)
    assert written() == [f"12/12034_{START}_dataframe{ending}" for ending in readers]
    for name, read in zip(written(), readers.values(), strict=True):
        frame = read(Path("roofline_dataframes", name))
        assert frame.shape == (3, 26)
        assert frame["roofline_region"].tolist() == ["memory_bound", "scalar_compute_bound", "compute_bound"]
        assert frame.iloc[1].tolist() == [
            *(
                0,
                1,
                50,
                100,
                100,
                2,
                "scalar_compute_bound",
                50,
                2,
                50,
                400,
                100,
                0.5,
                4,
                "main",
                12034,
                3600,
            ),
            *(4, 0.5, 2, 0.25, 0.5, 0, 1, 0, 0),
        ]


def test_done_file_is_honoured_and_late_jobs_are_not_lost(cli, archive):
    def processed():
        lines = cli("roofline", "--base-path", archive.root, "--save-format", "parquet").out.splitlines()
        return [line.split()[2].split("_")[0] for line in lines if line.startswith("Processed")]

    Path("done.txt").write_text("1\n")
    archive.add(1001)
    archive.add(2001)
    archive.add(2002, file=None)
    assert processed() == ["2001"]
    assert Path("done.txt").read_text() == "1\n2\n"
    archive.add(2002)
    archive.add(2003)
    assert processed() == ["2002", "2003"]
    Path("done.txt").write_text("1\n")
    assert processed() == ["2001", "2002", "2003"]


def test_unknown_subcluster_gets_no_file_and_is_not_marked_done(cli, archive):
    archive.add(subCluster="other")
    finished = cli("roofline", "--base-path", archive.folder)
    assert (finished.status, "peaks are unknown" in finished.err) == (1, True)
    assert not Path("done.txt").exists()
    Path("jobledger.toml").write_text(
        "[clusters.c1.peaks.other]\nscalar_gflops = 50\nsimd_gflops = 400\ngbytes_per_s = 100"
    )
    assert (cli("roofline", "--base-path", archive.folder).status, len(written())) == (0, 2)


def test_errors_do_not_exit_with_0(cli, archive):
    archive.add()
    Archive(archive.root, "c2").add()
    (archive.folder / "cluster.json").unlink()
    for base, cause in [
        (archive.folder, "cluster.json is missing"),
        (archive.root, "several clusters"),
        ("nowhere", "not a cluster"),
    ]:
        finished = cli("roofline", "--base-path", base)
        assert (finished.status, cause in finished.err) == (1, True)
    assert cli("roofline").status == 2


def test_jobs_that_fail_alike_share_one_line(cli, archive):
    for job_id in (1, 2, 3):
        archive.add(job_id, subCluster="other")
    finished = cli("roofline", "--base-path", archive.folder, "--processes", "1")
    [line] = finished.err.splitlines()
    assert line.startswith("Cannot process 3 ")
    assert finished.out == "Completed processing 0 jobs, skipped 0 jobs, 3 failed\n"

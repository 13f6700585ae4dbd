"""The same archive as files, in SQLite, as Parquet, and in a bucket of moto's S3 server on this machine."""

import gzip
import os
import random
import shutil
import socket
import sqlite3
from contextlib import closing, suppress
from datetime import date

import pyarrow.fs
import pytest

from archives import PERCENT, START, Archive, as_parquet, as_sqlite, data, per_gpu
from helpers import Ledger
from jobledger.errors import UnreadableFileError, WrongCallError
from jobledger.ingest.forget import forget
from jobledger.ingest.outcome import Outcome
from jobledger.ingest.source import Request
from jobledger.settings import SiteSettings, load_settings
from jobledger.sources.archive.backends.find import open_job
from jobledger.sources.archive.batch import land_batch
from jobledger.sources.archive.clusters import find_clusters
from jobledger.sources.archive.source import SOURCE, access_of
from jobledger.store.database import open_published
from jobledger.store.manifest import load_manifest

KINDS = ("files", "sqlite", "parquet", "s3", "s3-parquet")
SECRET = "made-up-secret"


@pytest.fixture(scope="module", autouse=True)
def s3(tmp_path_factory):
    """With these variables, no library asks any other host for a region or for keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")
        ]:
            patch.delenv(name)
        nothing = str(tmp_path_factory.mktemp("aws") / "none")
        variables = {"EC2_METADATA_DISABLED": "true", "REGION": "us-east-1", "CONFIG_FILE": nothing}
        variables |= {
            "ACCESS_KEY_ID": "made-up",
            "SECRET_ACCESS_KEY": SECRET,
            "SHARED_CREDENTIALS_FILE": nothing,
        }
        for name, value in variables.items():
            patch.setenv(f"AWS_{name}", value)
        from moto.server import ThreadedMotoServer

        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        store = pyarrow.fs.S3FileSystem(
            endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True
        )
        store.create_dir("jobs")
        yield store
        server.stop()


def stored(kind, archive, s3):
    """Writes the archive to that back end, again if it is there, and returns what --archive takes."""
    folder = archive.root.parent
    if kind == "sqlite":
        return str(as_sqlite(archive, folder / "archive?.db"))
    root = as_parquet(archive, folder / "parquet") if "parquet" in kind else archive.root
    if not kind.startswith("s3"):
        return str(root)
    prefix = f"jobs/{folder.name}/{kind}"
    for path in filter(os.path.isfile, root.rglob("*")):
        key = f"{prefix}/{path.relative_to(root)}"
        if s3.get_file_info(key).size != path.stat().st_size:
            with s3.open_output_stream(key, compression=None) as stream:
                stream.write(path.read_bytes())
    return f"s3://{prefix}/"


def three_jobs(archive):
    used = per_gpu(PERCENT, ("n1", "0", [10, 30]))
    archive.add(7, data(flops=(1, None, 3), bandwidth=(4, 5, 6)), file="data.json", arrayJobId=5)
    archive.add(7, start=START + 86400)
    archive.add(
        1234, data(acc_utilization=used), numAcc=1, walltime=7200, tags=[{"type": "app", "name": "x"}]
    )
    return archive


def reported(ledger, *paths):
    load = SOURCE.load(
        Request(ledger.warehouse, ledger.settings, list(map(str, paths)), workers=1)
    ).plan_and_run()
    outcome = Outcome(load_manifest(ledger.publish().warehouse))
    with open_published(ledger.warehouse) as connection:
        load.report(outcome, connection)
    return outcome


@pytest.fixture(scope="module")
def each_kind(tmp_path_factory, s3):
    """A cluster for each back end, named after it."""
    paths = [
        stored(kind, three_jobs(Archive(tmp_path_factory.mktemp(kind) / "archive", kind)), s3)
        for kind in KINDS
    ]
    return Ledger(tmp_path_factory.mktemp("kinds")).load_archive(*paths, workers=2).publish(), paths


@pytest.mark.parametrize("kind", KINDS)
def test_back_end_gives_the_archives_samples(each_kind, kind):
    ledger, _ = each_kind
    own = f"cluster = '{kind}'"
    samples = f"select job_id, epoch(sampled_at) - {START}, gflops, gbytes_per_s, simd_peak_gflops from roofline_samples"
    assert ledger.rows(f"{samples} where {own} and hostname = 'n2' order by all") == [
        ("1234", 0, 100, 50, 400),
        ("1234", 60, 100, 50, 400),
        ("7", 0, 1, 4, 400),
        ("7", 120, 3, 6, 400),
        ("7", 86400, 100, 50, 400),
        ("7", 86460, 100, 50, 400),
    ]
    of_gpus = "select gpu_util_percent, tags, time_limit_seconds, user_name from archive_gpu_samples"
    assert ledger.rows(f"{of_gpus} inner join archive_jobs using (archive_key) where {own} order by all") == [
        (10, ["app:x"], 7200, "ann"),
        (30, ["app:x"], 7200, "ann"),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_any_metric_can_be_read_by_the_jobs_path(each_kind, kind):
    ledger, _ = each_kind
    paths = ledger.rows(
        f"select path from archive_jobs where cluster = '{kind}' order by job_id::int, started_at"
    )
    metrics = [open_job(path, access_of(ledger.settings))[0].metric("mem_bw") for (path,) in paths]
    assert [next(metric.series)[1][0] for metric in metrics] == [4, 50, 50]


def test_nothing_is_read_twice_and_nothing_is_left_behind(each_kind):
    ledger, paths = each_kind
    load = SOURCE.load(Request(ledger.warehouse, ledger.settings, paths))
    assert not load.plan(load_manifest(ledger.warehouse))
    assert not os.path.lexists(f"{paths[1]}-wal")
    assert not any(
        SECRET.encode() in path.read_bytes() for path in filter(os.path.isfile, ledger.folder.rglob("*"))
    )


def test_job_in_all_back_ends_counts_once_through_news_backfills_and_forgetting(ledger, archive, s3):
    ledger.configure(range_records=4)
    paths = [stored(kind, three_jobs(archive) if kind == "files" else archive, s3) for kind in KINDS]
    summary = "select count(*), sum(gpu_hours), count(array_job_id) from jobs"
    assert ledger.load_archive(*paths).rows(summary) == [(3, 1, 1)]
    assert ledger.value("select count(*) from roofline_samples") == 12

    archive.add(8)
    paths = [stored(kind, archive, s3) for kind in ("sqlite", "s3")]
    assert ledger.load_archive(*paths).tally["jobs_read"] == 2
    assert ledger.load_archive(*paths, redo=(date(2025, 6, 3), None)).tally["jobs_read"] == 2

    forget(ledger.warehouse, ledger.settings, [*paths, str(archive.root)])
    assert {file.path.split("/")[-2] for file in load_manifest(ledger.warehouse).files} == {
        "parquet",
        "s3-parquet",
    }
    assert ledger.rows(summary) == [(3, 1, 0)]


def test_damage_costs_only_itself_and_is_named(ledger, archive, s3):
    archive.add(1)
    broken = archive.add(2) / "data.json.gz"
    broken.write_bytes(broken.read_bytes()[:-12])
    paths = [stored(kind, archive, s3) for kind in ("sqlite", "parquet", "s3")]
    cut = ledger.folder / "parquet" / "c1" / "cc-archive-2025-06-04-001.parquet"
    cut.write_bytes(b"PAR1 half written")
    outcome = reported(ledger, *paths)
    assert [("/0/002/" in path, "cut short" in cause) for path, cause in outcome.failures] == [
        (True, True)
    ] * 3
    assert [cut.name in text for _, text in outcome.warnings] == [True]
    assert (outcome.has_failed, outcome.has_rejects) == (False, True)

    cut.unlink()
    archive.add(2)
    outcome = reported(ledger, *(stored(kind, archive, s3) for kind in ("sqlite", "parquet", "s3")))
    assert (outcome.warning_lines(), ledger.value("select count(*) from roofline_samples")) == ([], 8)


def test_archive_without_a_job_says_so(ledger, archive, s3):
    empty = [archive.root, as_sqlite(archive, ledger.folder / "empty.db")]
    with closing(sqlite3.connect(ledger.folder / "job.db")) as connection:
        connection.execute("create table job (id)")
    lone = ledger.write(b"PAR1", "cc-archive-2025-06-03-001.parquet")
    lines = reported(
        ledger, *empty, ledger.folder / "job.db", "s3://jobs/none", "s3://no-bucket", lone
    ).warning_lines()
    causes = [
        "job.db holds no series",
        "no such bucket or prefix",
        "no-bucket",
        "give the folder",
        "empty.db): each has no jobs",
    ]
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 5


def test_server_that_is_down_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UnreadableFileError, match=f"asked {endpoint}"):
            find_clusters("s3://jobs", SiteSettings.model_validate({"archive": {"s3_endpoint": endpoint}}))


def test_address_with_keys_is_refused_without_repeating_them(ledger):
    with pytest.raises(WrongCallError, match="AWS_ACCESS_KEY_ID") as refusal:
        ledger.load_archive(f"s3://made-up:{SECRET}@jobs/archive")
    assert SECRET not in str(refusal.value)


def test_address_survives_the_settings_and_the_command_line(cli, ledger, archive, s3):
    archive.add()
    address = stored("s3", archive, s3)
    settings = ledger.write(f'[sources]\narchive = ["{address}"]', "other.toml")
    assert load_settings(settings).sources.archive == [address]
    assert "Archived jobs: 1 read (4 samples)" in cli("run", "--archive", address, "--workers", 1).out
    assert f"{address}c1" in cli("status", "--files").out


def test_job_that_cc_backend_is_still_writing_to_sqlite_is_seen(archive, tmp_path):
    archive.add()
    with closing(sqlite3.connect(as_sqlite(archive, tmp_path / "live.db"))) as writer:
        with writer:
            writer.execute(
                "insert into jobs (job_id, cluster, start_time, meta_json) values (8, 'c1', 9, '{}'), ('x', 'c1', 9, '')"
            )
        [folder] = find_clusters(str(tmp_path / "live.db"), SiteSettings())
        assert [job.job_id for job in folder.jobs()] == [7, 8]
        assert folder.problems == ["it has rows without a valid job_id and start_time"]


@pytest.mark.parametrize("kind", ["files", "sqlite", "parquet"])
def test_fuzzed_archive_is_read_or_refused(ledger, archive, s3, kind):
    """FUZZ_ROUNDS=100 goes on for some minutes."""
    source = stored(kind, three_jobs(archive), s3)
    name = {"files": "archive/c1/1/*/*/data*", "sqlite": "*.db", "parquet": "parquet/c1/*.parquet"}[kind]
    [path] = ledger.folder.glob(name)
    whole, dice, sound_count = path.read_bytes(), random.Random(1), 0
    odd = [b"null", b"-1", b"1e308", b"86400", b"1", b'""', b"[]", b"{}", b'"node"', b"9" * 30]
    for _ in range(60 * int(os.environ.get("FUZZ_ROUNDS", "1"))):
        if kind == "files":
            words = gzip.decompress(whole).replace(b",", b" ,").replace(b"}", b" }").split()
            words[dice.randrange(len(words))] = dice.choice(odd)
            path.write_bytes(b" ".join(words))
        else:
            content, places = bytearray(whole), [place for place, byte in enumerate(whole) if byte]
            for place in dice.sample(places, dice.randint(1, 4)):
                content[place] = dice.randrange(256)
            path.write_bytes(content)
        with suppress(UnreadableFileError):
            for folder in find_clusters(source, ledger.settings):
                landed = land_batch(folder.context(ledger.warehouse, 1, ledger.settings), list(folder.jobs()))
                assert all(
                    row["sample_count"] or row.keys() & {"failure", "skip_reason"} for row in landed.jobs
                )
                sound_count += sum("failure" not in row for row in landed.jobs)
        shutil.rmtree(ledger.warehouse.raw, ignore_errors=True)
    assert sound_count

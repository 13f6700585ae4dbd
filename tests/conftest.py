import os
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

from archives import Archive
from billing import Centre
from helpers import LAB, ROOT, Ledger
from jobledger.cli.main import main
from mail import Office
from one_model import empty_models


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("JOBLEDGER_WAREHOUSE", "JOBLEDGER_CONFIG", "JOBLEDGER_DEBUG", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def ledger(tmp_path):
    """Its warehouse is ./warehouse, which is also the command line's default."""
    return Ledger(tmp_path)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """The lab's full export, published. Tests only read it."""
    return Ledger(tmp_path_factory.mktemp("lab")).load(LAB / "full.txt").publish()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    with empty_models(tmp_path_factory.mktemp("models")) as one_model:
        yield one_model


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def centre(ledger, cli):
    """A GPU-hour costs 2 EUR there, until it is configured otherwise."""
    return Centre(ledger, cli)


@pytest.fixture
def office(ledger, cli, monkeypatch):
    return Office(ledger, cli, monkeypatch)


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "archive")


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two worker processes on loopback, with no nanny to start a dead one again."""
    import distributed

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--no-dashboard",
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            address_file,
        ]
        paths = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "pipeline")])
        return subprocess.Popen(
            command,
            env=os.environ | {"PYTHONPATH": paths},
            stderr=subprocess.DEVNULL,
        )

    address_file = tmp_path / "scheduler.json"
    processes = [start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    processes += [
        start("worker", "--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0")
        for _ in range(2)
    ]
    try:
        deadline = time.monotonic() + 60
        while not address_file.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert address_file.exists()
        with distributed.Client(scheduler_file=str(address_file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()

"""The package, installed outside the checkout. `make test-install` runs these; they download its dependencies."""

import subprocess
import sys

import pytest

from helpers import LAB, NEW_YORK, ROOT

pytestmark = pytest.mark.install


def test_wheel_and_git_url_both_print_the_labs_users(tmp_path):
    def run(*command):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "env")
    [wheel] = tmp_path.glob("dist/*.whl")
    for number, source in enumerate([wheel, f"git+{ROOT.as_uri()}"]):
        run("env/bin/pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", source)
        place = ["--warehouse", f"warehouse-{number}"]
        run("env/bin/jobledger", "run", "--sacct", LAB / "full.txt", "--timezone", NEW_YORK, *place)
        users = [
            line.split()[0]
            for line in run("env/bin/jobledger", "usage", "--by", "user", *place).splitlines()[2:7]
        ]
        assert users == ["bob", "maximiliana.vandenberg", "dave", "alice", "carol"]
        run("env/bin/pip", "uninstall", "--yes", "jobledger")

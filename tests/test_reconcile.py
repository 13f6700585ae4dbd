import json

import pytest

from helpers import LAB, stand_in
from jobledger.errors import UnreadableFileError
from jobledger.formats.sreport import read_sreport

REPORTS = LAB / "sreport"


def differences(cli, *arguments):
    finished = cli("reconcile", "--format", "json", *arguments)
    return finished.status, [row for row in json.loads(finished.out) if row["likely_cause"]]


@pytest.mark.parametrize("name", ["total.txt", "total-by-user.txt"])
def test_the_lab_differs_only_by_its_resize(lab, cli, name):
    flags = ["--sreport", REPORTS / name, "--warehouse", lab.warehouse.root]
    status, rows = differences(cli, *flags)
    assert status == 0
    assert {row["likely_cause"].partition(":")[0] for row in rows} == {"resize"}
    assert [row["difference_seconds"] for row in rows if row["resource"] == "gres/gpu"] == [92]
    assert cli("reconcile", *flags, "--tolerance", "0").status == 1


def test_a_suspension_over_midnight_is_named(lab, cli):
    _, rows = differences(cli, "--sreport", REPORTS / "2025-11-01.txt", "--warehouse", lab.warehouse.root)
    assert [(row["user_name"], row["resource"], row["likely_cause"][:10]) for row in rows] == [
        ("dave", "cpu", "suspension")
    ]


def test_an_idle_reservation_is_named(ledger, cli):
    later = {
        "Cluster": "lab",
        "JobID": "900",
        **dict.fromkeys(["Submit", "Start"], "2025-11-06T10:00:00"),
        "End": "2025-11-06T11:00:00",
    }
    ledger.load(LAB / "full.txt").add(later).publish()
    status, [row] = differences(cli, "--sreport", REPORTS / "idle-reservation.txt")
    assert (status, row["difference_seconds"]) == (1, 230400)
    assert "idle reservation" in row["likely_cause"]


def test_missing_days_are_named(ledger, cli):
    ledger.load(*(LAB / f"night-{night}.txt" for night in (1, 2, 6))).publish()
    finished = cli("reconcile", "--sreport", REPORTS / "total.txt")
    assert finished.status == 1
    assert "missing days: 2025-11-0" in finished.out


def test_asks_sreport_and_reads_its_default_layout(ledger, cli, tmp_path, monkeypatch):
    ledger.add({"User": "annabel.lee"}).publish()
    ledger.write(
        "Cluster/Account/User Utilization 2025-06-02T00:00:00 - 2025-06-02T10:29:59 (37800 secs)\n"
        "Usage reported in CPU Minutes\n"
        "  Cluster         Account     Login     Proper Name     Used   Energy \n"
        "--------- --------------- --------- --------------- -------- -------- \n"
        "       c1             lab                                120        0 \n"
        "       c1             lab annabel.+     Annabel Lee      120        0 \n",
        "report.txt",
    )
    stand_in(tmp_path, monkeypatch, "sreport", 'echo "$@" > call; cat report.txt')
    finished = cli("reconcile")
    assert (finished.status, finished.out.splitlines()[-1]) == (
        0,
        "1 figure compared: 1 equal, 0 past the tolerance of 1%.",
    )
    assert (tmp_path / "call").read_text().endswith("cluster=c1 start=2025-06-02 end=2025-06-03\n")


def federation_report(cluster, seconds):
    return (
        "Cluster/Account/User Utilization 2025-06-02T00:00:00 - 2025-06-02T23:59:59 (86400 secs)\n"
        "Usage reported in TRES Seconds\n"
        f"Cluster|Account|Login|Proper Name|TRES Name|Used\n{cluster}|lab|ann||gres/gpu|{seconds}\n"
    )


@pytest.mark.parametrize("command", ["sacct", "sacct -M c1,c2"])
def test_asks_a_federation_about_one_cluster(ledger, cli, tmp_path, monkeypatch, command):
    ledger.add({}).publish()
    ledger.write(f'[pull]\nsacct_command = "{command}"\n', "jobledger.toml")
    ledger.write(federation_report("c1", 7200), "own.txt")
    ledger.write(federation_report("FED:all", 9000), "all.txt")
    script = 'case "$*" in *-M*--local*) exit 1 ;; *--local*) cat own.txt ;; *) cat all.txt ;; esac'
    stand_in(tmp_path, monkeypatch, "sreport", script)
    assert "1 figure compared: 1 equal" in cli("reconcile").out


@pytest.mark.parametrize("used", ["1.23E+08", "7,200"])
def test_a_number_that_a_spreadsheet_has_reworded_is_refused(used):
    assert sum(read_sreport(federation_report("c1", "7200(4.50%)")).seconds.values()) == 7200
    with pytest.raises(UnreadableFileError, match="plain whole number"):
        read_sreport(federation_report("c1", used))


def test_a_saved_report_of_a_whole_federation_is_refused(ledger, cli):
    ledger.add({}).publish()
    saved = ledger.write(federation_report("FED:all", 9000))
    finished = cli("reconcile", "--sreport", saved, "--cluster", "c1")
    assert (finished.status, finished.out) == (1, "")
    assert "sreport --local" in finished.err


def test_another_file_is_refused(lab, cli):
    finished = cli("reconcile", "--sreport", LAB / "full.txt", "--warehouse", lab.warehouse.root)
    assert finished.status == 1
    assert "full.txt: it is not one whole report" in finished.err

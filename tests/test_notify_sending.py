"""Sending: to a real SMTP server on loopback, through sendmail, under kills, and as the night's last step."""

import os
import signal
import socket
import ssl
import subprocess
import sys
from collections import Counter
from pathlib import Path

import dagster as dg
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from helpers import ROOT, export_text
from jobledger.defs.definitions import definitions
from jobledger.defs.home import open_instance
from jobledger.defs.site_paths import SitePaths
from mail import idle, parsed

USERS = ["ann", "bo", "cy", "di"]
ADDRESSES = [f"{user}@example.org" for user in USERS]
PASSWORD = "correct horse"


class Server:
    def __init__(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.controller, self.recipients, self.messages = None, [], []
        self.replies, self.on_message = {}, lambda: None

    def start(self, **options):
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, **options)
        self.controller.start()

    def setting(self, more="security = 'none'"):
        return f"smtp = {{host = '127.0.0.1', port = {self.port}, {more}}}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.replies:
            envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.messages.append(parsed(envelope.content))
        self.on_message()
        return "250 OK"


@pytest.fixture
def server(office):
    server = Server()
    office.set("", server.setting()).add(*(idle(number, user) for number, user in enumerate(USERS, 1)))
    yield server
    if server.controller:
        server.controller.stop()


def start_sending():
    command = [sys.executable, "-m", "jobledger", "notify", "--send"]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT / "pipeline")})


def test_nothing_is_lost_to_a_refused_connection_or_recipient(office, server):
    failed = office.run("notify", "--send")
    assert failed.status == 1 and f"127.0.0.1:{server.port}: Connection refused" in failed.err
    server.start()
    server.replies = {ADDRESSES[0]: "550 No such user", ADDRESSES[2]: "421 Going down"}
    failed = office.later(30).run("notify", "--send")
    assert failed.status == 1 and "ann@example.org was refused (550 No such user)" in failed.err
    assert "Sending stopped" in failed.err and server.recipients == ["bo@example.org"]
    server.replies = {}
    office.do("notify", "--send")
    assert sorted(server.recipients) == ADDRESSES and len(office.told()) == 4


def test_a_kill_repeats_only_the_message_in_flight_and_two_at_once_repeat_none(office, server):
    office.rows("select 1")
    server.start()
    server.on_message = lambda: len(server.messages) == 2 and sender.kill()
    sender = start_sending()
    assert sender.wait() == -signal.SIGKILL
    assert [each.wait() for each in [start_sending(), start_sending()]] == [0, 0]
    assert Counter(server.recipients) == Counter([*ADDRESSES, "bo@example.org"])
    assert server.messages[1]["Message-ID"] == server.messages[2]["Message-ID"]
    assert len({each["Message-ID"] for each in server.messages}) == 4
    assert office.told() == [("ann", ["1"]), ("bo", ["2"]), ("cy", ["3"]), ("di", ["4"])]


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_the_certificate_is_verified_and_the_password_is_kept_nowhere(office, server, security, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    subprocess.run(["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("ca.pem", "key.pem")
    server.start(
        authenticator=lambda *given: AuthResult(
            success=given[-1].password == PASSWORD.encode(), handled=False
        ),
        auth_required=True,
        **{"tls_context": context}
        if security == "starttls"
        else {"ssl_context": context, "auth_require_tls": False},
    )

    def attempt(more=""):
        office.set("", server.setting(f"security = '{security}', user = 'me'{more}"))
        finished = office.cli("notify", "--send")
        assert "horse" not in finished.out + finished.err
        return finished.err

    monkeypatch.delenv("JOBLEDGER_SMTP_PASSWORD", raising=False)
    assert "needs a password" in attempt()
    monkeypatch.setenv("JOBLEDGER_SMTP_PASSWORD", "wrong horse")
    assert "certificate is not trusted" in attempt()
    assert "refused the login of me (535)" in attempt(", ca_file = 'ca.pem'")
    assert server.recipients == []
    monkeypatch.delenv("JOBLEDGER_SMTP_PASSWORD")
    Path("secret").write_text(PASSWORD + "\r\n")
    assert attempt(", ca_file = 'ca.pem', password_file = 'secret'") == ""
    assert server.recipients == ADDRESSES
    assert not [
        path for path in Path("warehouse").rglob("*") if path.is_file() and b"horse" in path.read_bytes()
    ]


def test_a_server_without_starttls_gets_nothing(office, server):
    server.start()
    failed = office.set("", server.setting("security = 'starttls'")).run("notify", "--send")
    assert failed.status == 1 and "STARTTLS" in failed.err and server.recipients == []


def test_sendmail_may_refuse_one_address_or_fail_or_hang(office, server):
    office.set("", "sendmail = './none'")
    assert "none: No such file" in office.run("notify", "--send").err
    office.set("timeout_seconds = 0.2")
    Path("sendmail-first").write_text("exec sleep 30")
    assert "did not finish in 0.2 seconds" in office.run("notify", "--send").err
    office.set("")
    Path("sendmail-first").write_text('case "$5" in ann*) echo unknown >&2; exit 67;; bo*) exit 1;; esac')
    failed = office.run("notify", "--send")
    assert "exited with 67: unknown" in failed.err and "Sending failed" in failed.err
    assert [user for user, _ in office.told()] == ["cy", "di"]


def test_the_night_ends_by_sending_even_with_no_news_but_a_backfill_does_not(office, server):
    def launch(**options):
        job = definitions(SitePaths()).resolve_job_def("nightly")
        return job.execute_in_process(instance=instance, **options)

    office.set("nightly = true\nmax_messages = 1", server.setting())
    Path("more.txt").write_text(export_text(idle(9, "di", hours=1)))
    failed = office.cli("run", "--sacct", "more.txt")
    assert failed.status == 1 and "Files: 1 read" in failed.out and "Sending stopped" in failed.err
    server.start()
    assert "Sent 1 message." in office.cli("run", "--sacct", "more.txt").out
    assert "Sent 1 message." in office.cli("run", "--sacct", "more.txt", "--full").out
    assert len(server.recipients) == 2
    with open_instance(office.ledger.warehouse) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True, False]
        assert instance.get_latest_materialization_event(dg.AssetKey("notify"))
        days = {f"dagster/asset_partition_range_{end}": "2025-06-01" for end in ("start", "end")}
        for tags in (days, {"dagster/backfill": "abc"}):
            [step] = launch(tags=tags, asset_selection=[dg.AssetKey("notify")]).get_step_success_events()
            assert step.step_key == "notify"
        assert len(server.recipients) == 2
        assert launch().get_step_success_events()[-1].step_key == "notify"
    assert len(server.recipients) == 3

"""Who is told what, and when."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from billing import job
from helpers import jobstats, smi_text
from jobledger.errors import WrongCallError
from jobledger.settings import load_settings
from mail import ago, idle
from prometheus_day import UTIL, read_prometheus
from prometheus_servers import Scrapes, stand_in_prometheus


def cpu_job(job_id, user, *, cpus=32, used="300:00:00", peak="60G", limit="12:00:00", nodes=1, **more):
    """Ten hours with 64 GiB, well used unless something is changed."""
    tres = f"cpu={cpus},mem=64G,node={nodes}"
    row = job(
        job_id, ago(2), 10, tres, User=user, Partition="cpu", NodeList="c01", ReqMem="64G", Timelimit=limit
    )
    row |= {"TotalCPU": used, "NTasks": "", "MaxRSS": "", **more}
    return [row, row | {"JobID": f"{job_id}.batch", "NTasks": more.get("NTasks", "1"), "MaxRSS": peak}]


def test_each_kind_names_the_job_the_evidence_and_what_to_change(office):
    start = ago(2)
    h200 = "cpu=4,gres/gpu:h200=1,gres/gpu=1,node=1"
    office.add(
        idle(1, "ann"),
        idle(2, "bo", percents=(90, 0, 0, 0)),
        *cpu_job(3, "cy", peak="5G"),
        *cpu_job(4, "di", used="20:00:00"),
        *cpu_job(5, "ed", limit="3-00:00:00"),
        job(6, start, 4, h200, User="fay"),
        # Smaller still, but too slow for that work.
        job(7, start, 1, "cpu=4,gres/gpu:t4=1,gres/gpu=1,node=1", User="gus"),
        *cpu_job(8, "hal"),
    )
    office.ledger.add_monitor({"gpu_6.csv": smi_text([30], range(0, 14401, 60), start)}, timezone="UTC")
    assert "Nothing was sent. This shows 6 messages" in (shown := office.do("notify").out)
    assert office.received() == [] and not Path("warehouse/raw/_mail").exists()
    office.do("notify", "--send")
    texts = {message["To"]: message.get_content() for message in office.received()}
    expected = {
        "ann": ["Job 1 (train) on c1", "1 GPU(s) were 5.0% busy for 10.0 h", "Feed the GPU faster"],
        "bo": ["Job 2 ", "3 of 4 GPUs stayed idle", "--gpus=1"],
        "cy": ["Job 3 ", "used 5.0 of 64.0 GiB", "--mem=6G"],
        "di": ["Job 4 ", "2.0 of 32 CPUs", "Request 3 CPUs"],
        "ed": ["Job 5 ", "ran 10.0 of 72.0 h", "--time=720"],
        "fay": ["Job 6 ", "0.1 GiB of its h200 (141 GB)", "30% busy", "a100 has 40 GB or more"],
    }
    assert texts.keys() == {f"{user}@example.org" for user in expected}
    for user, parts in expected.items():
        text = texts[f"{user}@example.org"]
        assert [part for part in parts if part not in text] == []
        assert text in shown and text.count("  Job ") == 1


def test_doubtful_small_old_and_exempt_jobs_lead_to_no_message(office):
    office.set(
        "exempt = {users = ['root'], groups = ['staff'], partitions = ['debug'], qos = ['Free']}\n"
        "[groups.parents]\nops = 'staff'"
    )
    peak_only = job(4, ago(2), 10, User="peak")
    office.add(
        idle(1, "old", days_ago=16),
        idle(2, "small", hours=1),
        idle(3, "running", State="RUNNING", End="Unknown"),
        peak_only,
        peak_only | {"JobID": "4.0", "NTasks": "1", "TRESUsageInTot": "gres/gpuutil=3"},
        job(5, ago(2), 10, User="glimpsed"),
        idle(6, "unlucky", State="NODE_FAIL"),
        *cpu_job(7, "cancelled", peak="1G", used="01:00:00", State="CANCELLED"),
        *cpu_job(8, "tasks", peak="1G", NTasks=""),
        *cpu_job(9, "ssh", used="10:00:00", peak="1G", nodes=2),
        *cpu_job("10_1", "array", peak="1G"),
        *cpu_job("10_2", "array"),
        idle(11, "root"),
        idle(12, "a", Account="ops"),
        idle(13, "b", Partition="debug"),
        idle(14, "c", QOS="free"),
        # Three tasks that are each too small are enough together.
        *(idle(f"20_{task}", "many", hours=1) for task in range(3)),
    )
    office.ledger.add_monitor({"gpu_5.csv": smi_text([0], start=ago(2))}, timezone="UTC")
    said = office.do("notify", "--send").out
    [message] = office.received()
    assert (
        message["To"] == "many@example.org" and "Job 20_0 (train) on c1, and 2 more" in message.get_content()
    )
    assert (
        "4 findings of exempt jobs" in said
        and "1 finding too small" in said
        and "1 finding in arrays" in said
    )
    assert "4 findings whose measurement" in said


def test_a_run_is_not_judged_without_the_others_of_its_script(office):
    def earlier(job_id, user, state, hours=5, **more):
        return job(
            job_id, ago(6), hours, "cpu=32,mem=64G,node=1", User=user, State=state, Timelimit=days, **more
        )

    days = "3-00:00:00"
    office.add(
        earlier(1, "requeued", "REQUEUED"),
        *cpu_job(1, "requeued", limit=days),
        earlier(2, "resized", "RESIZING"),
        *cpu_job(2, "resized", limit=days, used="01:00:00", peak="1G"),
        earlier(3, "chain", "TIMEOUT", 72),
        *cpu_job(4, "chain", limit=days),
        *cpu_job(5, "varied", peak="1G", used="01:00:00"),
        *cpu_job(6, "varied"),
        earlier("7_1", "early", "RUNNING", End="Unknown"),
        *cpu_job("7_2", "early", limit=days),
        # Another script's needs are no excuse.
        *cpu_job(8, "told", peak="1G"),
        *cpu_job(9, "told", JobName="other"),
    )
    office.do("notify", "--send")
    assert office.told() == [("told", ["8"])]


def test_prometheus_leads_to_a_message_only_where_it_proves_idleness(office):
    scrapes, start, end = Scrapes(), "2025-06-02T10:00:00", "2025-06-02T14:00:00"
    by_sms = {"small_kernels": [8], "nothing_ran": [0], "one_of_two": [40, 0], "faint": [40, 0.5]}
    by_time = {"idle": [8], "suspended": [8], "unmeasured": []}
    jobs = []
    for number, (user, percents) in enumerate((by_sms | by_time).items(), 1):
        row = job(
            number, start, 4, f"cpu=4,gres/gpu={len(percents) or 1},node=1", User=user, NodeList=f"n{number}"
        )
        jobs.append(row | ({"Elapsed": "00:30:00", "Suspended": "03:30:00"} if user == "suspended" else {}))
        for gpu, percent in enumerate(percents):
            metrics = (
                {"slurm_job_utilization_gpu": percent, "slurm_job_sm_occupancy_gpu": 1}
                if user in by_sms
                else {UTIL: percent}
            )
            labels = {"gpu": str(gpu), "slurmjobid": str(number), "hpc_job": str(number)}
            scrapes.add(metrics, start, end, 300, instance=f"n{number}", **labels)
    office.set("min_gpu_hours = 0.1").add(*jobs)
    with stand_in_prometheus(scrapes) as server:
        read_prometheus(office.ledger, server.url)
    office.ledger.publish()
    shown = office.do("notify", "--on", "2025-06-03").out
    assert sorted(re.findall(r"To: (\w+)@", shown)) == ["idle", "nothing_ran", "one_of_two"]
    assert "8.0% of the SMs active on average" in office.do("job", "1").out


def test_a_job_is_reported_once_a_person_weekly_and_what_waits_is_kept(office):
    office.set("max_messages = 1").add(idle(1, "ann", hours=20), idle(2, "bo"))
    assert "Held back: 1 message, for the next run" in office.do("notify", "--send").out
    assert office.told() == [("ann", ["1"])]
    office.add(idle(3, "ann")).do("notify", "--send")
    assert office.told() == [("ann", ["1"]), ("bo", ["2"])]
    assert "Held back: 1 message, until 7 days" in office.later(6.9).do("notify", "--send").out
    # Job 3 is now far older than lookback_days.
    office.later(40).do("notify", "--send")
    office.later(50).do("notify", "--send")
    assert office.told() == [("ann", ["1"]), ("bo", ["2"]), ("ann", ["3"])]
    assert len(office.received()) == 3


def test_leaders_hear_of_each_threshold_once_and_of_an_early_end(office):
    def budget(group, amount, last_day=60):
        days = f"from_day = {ago(300)[:10]}\nto_day = {ago(-last_day)[:10]}"
        return f"[[budgets]]\ngroup = '{group}'\namount = {amount}\nunit = 'gpu_hours'\n{days}\n"

    def set_budget(amount):
        leaders = "leaders = {lab = ['ann', 'head@lab.example.org'], old = 'bo'}\n"
        office.set(leaders + budget("lab", amount) + budget("old", 1) + budget("solo", 1))

    def news():
        known = len(office.received())
        said = office.do("notify", "--send")
        assert "No leader for 1 group with news of a budget: solo" in said.err
        return office.received()[known:]

    set_budget(1000)
    office.add(
        *(job(100 + day, ago(day), 10) for day in range(1, 21)),
        job(1, ago(200), 5, Account="old"),
        job(2, ago(2), 5, Account="solo"),
    )
    assert news() == []
    set_budget(390)
    first, second = news()
    assert (first["To"], second["To"]) == ("ann@example.org", "head@lab.example.org")
    text = first.get_content()
    assert "lab has used 51% of its budget" in text and "200.00 of 390.00 gpu_hours" in text
    assert "it runs out on" in text and "It would last at 3.17 a day" in text
    office.later(8)
    assert news() == []
    office.add(job(3, ago(19), 200))
    assert ["102%" in each.get_content() for each in news()] == [True, True]
    office.later(16)
    assert news() == []


def test_the_digest_lists_messages_and_gaps_and_who_has_improved(office):
    office.set("administrator = 'admin@example.org'\naddresses = {bo = 'b.b@elsewhere.org'}")
    office.add(
        idle(1, "ann", 10), idle(2, "bo", 10, percents=(10,)), idle(3, "cy", 10), idle(4, "no one", 10)
    )
    office.later(-8)
    assert "No address for 1 user: no one" in office.do("notify", "--send").err
    digest = office.received()[-1]
    assert digest["To"] == "admin@example.org" and "3 messages sent, 1 problem" in digest["Subject"]
    assert "b.b@elsewhere.org" in digest.get_content() and "no one" in digest.get_content()
    assert "Sent 0 messages." in office.do("notify", "--send").out

    # (80% of 10 hours + 40% of 30) / 40 = 50%. The job that was already queued says nothing.
    office.add(
        idle(5, "ann", days_ago=5, percents=(80,)),
        idle(6, "ann", days_ago=4, hours=30, percents=(40,)),
        idle(7, "bo", days_ago=5, percents=(12,)),
        idle(8, "cy", days_ago=5, percents=(99,), Submit=ago(9)),
    )
    office.later(0).do("notify", "--send")
    text = office.received()[-1].get_content()
    assert ": improved, from 5% to 50% (1 run before, 2 after)\n" in text
    assert ": unchanged, from 10% to 12%" in text and ": no measured run since\n" in text
    assert "ann@example.org" not in text


def test_names_add_no_header_recipient_or_line(office):
    Path("mail").mkdir()
    Path("mail/message.txt").write_text("Subject: {{ findings[0].job_name }}\n\n{% include 'jobs.txt' %}")
    names = [
        "=?utf-8?q?x=0D=0ABcc:_eve@example.org?=",
        "a\u2028Bcc: eve@example.org\x1b[2J",
        "{{ 7 * 7 }} träning",
    ]
    users = ["ann@example.org, eve", "-oQ", "eve%example.com", "a b"]
    office.set("templates = 'mail'").add(
        *(idle(number, f"u{number}", JobName=name) for number, name in enumerate(names, 1)),
        *(idle(number, user) for number, user in enumerate(users, 10)),
    )
    assert "No address for 4 users" in office.do("notify", "--send").err
    assert Path("outbox/arguments").read_text().splitlines() == [
        f"-i -f hpc@example.org -- u{number}@example.org" for number in (1, 2, 3)
    ]
    first, second, third = office.received()
    assert first.keys() == second.keys() == third.keys() and "Bcc" not in first
    assert "\n" not in first["Subject"] and "\x1b" not in second.get_content()
    assert third["Subject"] == names[2]


def test_a_faulty_template_is_named_with_its_line_and_nothing_is_sent(office):
    office.set("templates = 'mail'").add(idle(1, "ann"), idle(2, "bo"))
    assert "is not a folder" in office.run("notify").err
    Path("mail").mkdir()
    assert "holds none of" in office.run("notify").err
    for text, cause in {
        "{% if %}": "Expected an expression",
        "{{ finding }}": "'finding' is undefined",
        "{{ 1 / (user_name == 'ann') }}": "division by zero",
        "{{ user_name.__class__.__mro__ }}": "unsafe",
        "{% include '../jobledger.toml' %}": "there is no template",
    }.items():
        Path("mail/jobs.txt").write_text(f"one\n{text}\n")
        failed = office.run("notify", "--send")
        assert failed.status == 2 and "mail/jobs.txt, line 2: " in failed.err and cause in failed.err
    assert office.received() == []
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        Path("mail/message.txt").write_text("Hé\r\n\r\n{{ user_name }}\r\n", encoding)
        assert "Subject: Hé\n\nann\n---" in office.do("notify").out


def test_the_record_outlasts_rebuilds_and_forget_and_damage_is_found(office):
    office.add(idle(1, "ann")).do("notify", "--send")
    [export], record = Path().glob("export-*"), Path("warehouse/raw/_mail/sent.jsonl")
    whole = record.read_bytes()
    assert json.loads(whole.splitlines()[-1])["body"] == office.received()[0].get_content()
    office.do("export", "sent_messages", "--pseudonymise", "--output", "shared.csv")
    assert "user-" in Path("shared.csv").read_text() and "ann" not in Path("shared.csv").read_text()

    office.do("forget", export)
    office.ledger.load(export, timezone="UTC").publish(full=True)
    # As a crash in the middle of a line leaves it.
    record.write_bytes(whole + b'{"entry":"se')
    office.later(8).do("notify", "--send")
    assert office.told() == [("ann", ["1"])] and office.cli("status", "--verify").status == 0

    for damaged in (whole.replace(b"Hello", b"Hallo"), whole.replace(b"ann", b"bob", 1), b"", b"x\n"):
        record.write_bytes(damaged)
        assert f"DAMAGED: {record.absolute()}" in office.cli("status", "--verify").out
        assert "--forget-sent" in office.cli("notify", "--send").err
    office.do("notify", "--forget-sent")
    assert office.told() == []
    office.do("notify", "--send")
    assert len(office.received()) == 2


def test_with_no_settings_it_shows_messages_and_says_what_sending_needs(ledger, cli):
    ledger.add(job(1, "2025-06-02T10:00:00", 10, AdminComment=jobstats(5))).publish()
    assert "No message is due" in cli("notify").out
    assert "To: ann (no address)" in cli("notify", "--on", "2025-06-05").out
    assert "No message is due" in cli("notify", "--on", "2025-05-30").out
    refused = cli("notify", "--send")
    assert refused.status == 2 and "sender" in refused.err and "[notify.smtp]" in refused.err
    assert cli("notify", "--send", "--on", f"{datetime.now(UTC) - timedelta(9):%F}").status == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sender = "a@b.org\\nBcc: c@d.org"', "notify.sender: .* is not one plain address"),
        ("addresses = {ann = 'a@b.org, c@d.org'}", "notify.addresses.ann"),
        ("leaders = {lab = ['a@b.org; c@d.org']}", "not one plain address"),
        ("domain = 'b.org, c'", "is not a domain"),
        ("nightly = true", "nightly = true needs sender"),
        ("sendmail = 'x'\nsmtp = {host = 'h'}", "either sendmail or"),
        ("smtp = {host = 'h', user = 'u', security = 'none'}", "in the clear"),
        ("smtp = {host = 'h', password = 'hunter2'}", "unknown key 'password'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(text, message):
    Path("site.toml").write_text(f"[notify]\n{text}")
    with pytest.raises(WrongCallError, match=message) as raised:
        load_settings(Path("site.toml"))
    assert "hunter2" not in str(raised.value)

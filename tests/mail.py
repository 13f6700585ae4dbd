"""A site that writes to its users, through a stand-in for sendmail that keeps what it is given."""

import email
import email.policy
from datetime import UTC, datetime, timedelta
from pathlib import Path

from billing import Centre, job
from helpers import jobstats

SENDMAIL = "sendmail = './sendmail'"
_SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
[ -f sendmail-first ] && . ./sendmail-first
echo "$@" >> outbox/arguments
cat > "outbox/$(printf %03d "$(wc -l < outbox/arguments)").eml"
"""
_NOW = datetime.now(UTC).replace(microsecond=0, tzinfo=None)


def ago(days):
    return (_NOW - timedelta(days)).isoformat()


def idle(job_id, user, days_ago=2, hours=10, percents=(5,), **more):
    tres = f"cpu=4,gres/gpu:a100={len(percents)},gres/gpu={len(percents)},node=1"
    return job(job_id, ago(days_ago), hours, tres, User=user, AdminComment=jobstats(*percents), **more)


def parsed(content):
    return email.message_from_bytes(content, policy=email.policy.default)


class Office(Centre):
    def __init__(self, ledger, cli, monkeypatch):
        super().__init__(ledger, cli)
        self._monkeypatch = monkeypatch
        ledger.write(_SCRIPT, "sendmail").chmod(0o755)
        Path("outbox").mkdir()
        self.set("")

    def set(self, text, transport=SENDMAIL):
        head = "timezone = 'UTC'\n[notify]\nsender = 'hpc@example.org'\ndomain = 'example.org'"
        return self.configure(f"{head}\n{transport}\n{text}\n")

    def add(self, *jobs):
        return super().add(*jobs, timezone="UTC")

    def later(self, days):
        """Sets the clock of `notify` to so many days from now."""

        class Clock(datetime):
            @classmethod
            def now(cls, zone=None):
                return datetime.now(zone) + timedelta(days)

        for module in ("notify.mailing", "billing.tables"):
            self._monkeypatch.setattr(f"jobledger.{module}.datetime", Clock)
        return self

    def received(self):
        return [parsed(path.read_bytes()) for path in sorted(Path("outbox").glob("*.eml"))]

    def told(self):
        return self.rows(
            "select user_name, [job.job_id for job in jobs] from sent_messages where not is_digest order by message_number"
        )

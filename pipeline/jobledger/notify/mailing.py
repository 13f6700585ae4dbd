"""One round of messages, shown or sent."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from jobledger.billing.tables import signature, up_to_date
from jobledger.errors import WrongCallError
from jobledger.formats.numbers import counted
from jobledger.notify.plan import Recipient, make_plan
from jobledger.notify.queries import ask, supply_inputs
from jobledger.notify.transport import Deliver, RefusedError, SendmailError, UnreachableError, transport
from jobledger.notify.wording import Templates, Text
from jobledger.reports.budgets import reckon_from
from jobledger.reports.totals import require_tables
from jobledger.site import Site
from jobledger.store.database import Connection, open_published
from jobledger.store.mail_log import Sent, append, load_mail_log, seal
from jobledger.store.manifest import load_manifest

_DIGEST_DAYS = 7


@dataclass
class Mailing:
    """What was sent; in a preview, what would be."""

    messages: list[Sent] = field(default_factory=list)
    # What waits or was left out, as it should be.
    remarks: list[str] = field(default_factory=list)
    # Who cannot be written to.
    gaps: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    # What is wrong with the way of sending.
    failure: str | None = None

    def count_text(self) -> str:
        digests = sum(each.is_digest for each in self.messages)
        return counted(len(self.messages) - digests, "message") + " and the digest" * digests

    def problems(self) -> list[str]:
        return self.gaps + self.refusals + ([self.failure] if self.failure else [])


def preview(site: Site, moment: datetime | None = None) -> Mailing:
    with open_published(site.warehouse) as connection:
        require_tables(connection, "sent_messages")
        if moment:
            reckon_from(connection, moment.date())
        return _Round(site, connection, moment or datetime.now(UTC), None).run()


def send(site: Site) -> Mailing:
    """The lock is held from reading the record to adding to it, so two at once send nothing twice."""
    if missing := site.settings.notify.missing_for_sending():
        raise WrongCallError(f"Nothing was sent. The settings need {missing}.")
    deliver = transport(site.settings.notify, _settings_folder(site))
    with up_to_date(site), open_published(site.warehouse) as connection:
        return _Round(site, connection, datetime.now(UTC), deliver).run()


def _settings_folder(site: Site) -> Path:
    return site.settings_file.parent if site.settings_file else Path()


class _Round:
    """Without `deliver`, nothing is sent or recorded."""

    def __init__(self, site: Site, connection: Connection, now: datetime, deliver: Deliver | None) -> None:
        self._warehouse, self._rules = site.warehouse, site.settings.notify
        self._connection, self._now, self._deliver = connection, now, deliver
        folder = self._rules.templates
        self._templates = Templates(folder and _settings_folder(site) / folder.expanduser())
        self._log = load_mail_log(site.warehouse, load_manifest(site.warehouse))
        supply_inputs(connection, self._rules, self._log, now)
        self._plan = make_plan(connection, self._rules, self._log, now, is_preview=not deliver)
        self._mailing = Mailing(gaps=self._plan.gaps())

    def run(self) -> Mailing:
        # All are written first, so that a fault in a template stops the round before it starts.
        letters = [(each, self._text_for(each)) for each in self._plan.due]
        self._record_what_is_owed()
        try:
            self._post_all(letters)
            self._post_digest()
        except UnreachableError as error:
            self._mailing.failure = f"Sending stopped: {error}. The next run sends what is left."
        if self._deliver:
            seal(self._warehouse, self._log)
        return self._mailing

    def _text_for(self, recipient: Recipient) -> Text:
        return self._templates.fill(
            "message.txt",
            user_name=recipient.user_name,
            findings=recipient.findings,
            budgets=recipient.budgets,
        )

    def _record_what_is_owed(self) -> None:
        owed, before = self._plan.owed(), self._log.owed
        if self._deliver and (owed.jobs_since, owed.budgets) != (before.jobs_since, before.budgets):
            append(self._warehouse, self._log, owed)

    def _post_all(self, letters: list[tuple[Recipient, Text]]) -> None:
        rules, remarks = self._rules, self._mailing.remarks
        if resting := len(self._plan.resting):
            remarks.append(
                f"Held back: {counted(resting, 'message')}, until {counted(rules.quiet_days, 'day')} after the person's last."
            )
        remarks += [
            f"Left out: {counted(count, 'finding')} {why}."
            for why, count in sorted(self._plan.left_out.items())
        ]
        for number, (recipient, text) in enumerate(letters):
            if len(self._mailing.messages) >= rules.max_messages:
                left = counted(len(letters) - number, "message")
                remarks.append(f"Held back: {left}, for the next run; max_messages is {rules.max_messages}.")
                return
            self._post(recipient, text)

    def _post_digest(self) -> None:
        """After any message that no digest has listed; else weekly, while there is something to say."""
        if not (address := self._rules.administrator):
            return
        last = max((number for number, each in enumerate(self._log.sent) if each.is_digest), default=-1)
        unlisted = self._log.sent[last + 1 :] + ([] if self._deliver else self._mailing.messages)
        if (
            not unlisted
            and last >= 0
            and self._now - self._log.sent[last].sent_at < timedelta(days=_DIGEST_DAYS)
        ):
            return
        progress, problems = ask(self._connection, "progress"), self._mailing.problems()
        if unlisted or progress or problems:
            text = self._templates.fill(
                "digest.txt",
                day=self._now.astimezone().date(),
                messages=[
                    {"address": each.address or each.user_name, "subject": each.subject} for each in unlisted
                ],
                progress=progress,
                problems=problems,
                remarks=self._mailing.remarks,
            )
            self._post(Recipient(address, None), text, is_digest=True)

    def _post(self, recipient: Recipient, text: Text, *, is_digest: bool = False) -> None:
        """It is recorded after it was taken, so a kill in between repeats it, and never loses it."""
        signed = signature()
        entry = Sent(
            sent_at=signed["made_at"],
            sent_by=signed["made_by"],
            is_digest=is_digest,
            user_name=recipient.user_name,
            address=recipient.address,
            subject=text.subject,
            body=text.body,
            jobs=recipient.told_jobs(),
            budgets=recipient.told_budgets(),
        )
        if self._deliver:
            try:
                self._deliver(recipient.address, text)
            except RefusedError as error:
                self._mailing.refusals.append(
                    f"{recipient.address} was refused ({error}). The next run tries again."
                )
                if isinstance(error, SendmailError):
                    self._mailing.failure = f"Sending failed: {error}."
                return
            append(self._warehouse, self._log, entry)
        self._mailing.messages.append(entry)

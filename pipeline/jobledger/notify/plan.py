"""Who is due which message, and who is not written to, and why."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from jobledger.config.notify import Notify
from jobledger.formats.numbers import counted
from jobledger.notify.queries import Row, ask
from jobledger.store.database import Connection
from jobledger.store.mail_log import MailLog, Owed, ToldBudget, ToldJob


@dataclass
class Recipient:
    """A person is an address, so a leader who runs jobs gets one message about both."""

    address: str
    user_name: str | None
    findings: list[Row] = field(default_factory=list)
    budgets: list[Row] = field(default_factory=list)

    def told_jobs(self) -> list[ToldJob]:
        return [
            ToldJob(row["user_name"], row["cluster"], job_id, row["kind"])
            for row in self.findings
            for job_id in row["job_ids"]
        ]

    def told_budgets(self) -> list[ToldBudget]:
        return [
            ToldBudget(row["budget"], row["passed_percent"], row["runs_out_early"]) for row in self.budgets
        ]


@dataclass
class Plan:
    # The most urgent first. The cap is not applied yet.
    due: list[Recipient] = field(default_factory=list)
    # Those who have had a message too recently.
    resting: list[Recipient] = field(default_factory=list)
    without_address: set[str] = field(default_factory=set)
    without_leader: set[str] = field(default_factory=set)
    # Jobs, by why they lead to no message.
    left_out: Counter[str] = field(default_factory=Counter)

    def owed(self) -> Owed:
        since: dict[str, datetime] = {}
        recipients = self.due + self.resting
        for row in (row for each in recipients for row in each.findings):
            ended_at = row["first_ended_at"].astimezone(UTC)
            since[row["user_name"]] = min(since.get(row["user_name"], ended_at), ended_at)
        return Owed(since, sorted({row["budget"] for each in recipients for row in each.budgets}))

    def gaps(self) -> list[str]:
        """What the administrator can mend."""
        lines = []
        if names := sorted(self.without_address):
            lines.append(
                f"No address for {counted(len(names), 'user')}: {', '.join(names)}. "
                "Set domain under [notify], or list them in [notify.addresses]."
            )
        if names := sorted(self.without_leader):
            lines.append(
                f"No leader for {counted(len(names), 'group')} with news of a budget: {', '.join(names)}. "
                "List them in [notify.leaders]."
            )
        return lines


def make_plan(
    connection: Connection, rules: Notify, log: MailLog, now: datetime, *, is_preview: bool
) -> Plan:
    """A preview has the messages of those without an address too, so that it can be tried with no settings."""
    plan, recipients = Plan(), dict[str, Recipient]()

    def recipient(user: str | None, address: str | None) -> Recipient:
        found = Recipient(address or "", user)
        if not address:
            plan.without_address.add(str(user))
        return (
            recipients.setdefault(address.lower() if address else f" {user}", found)
            if address or is_preview
            else found
        )

    for row in ask(connection, "job_findings"):
        if row["left_out"]:
            plan.left_out[row["left_out"]] += len(row["job_ids"])
        else:
            recipient(row["user_name"], rules.address_of(row["user_name"])).findings.append(row)

    for row in ask(connection, "budget_findings"):
        if not (leaders := rules.leaders_of(row["group_name"])):
            plan.without_leader.add(row["group_name"])
        for leader in (each for each in leaders if each not in rules.exempt.users):
            user, address = (None, leader) if "@" in leader else (leader, rules.address_of(leader))
            is_news = (address or "").lower() not in row["addresses_told"]
            if is_news and row not in (budgets := recipient(user, address).budgets):
                budgets.append(row)

    last_sent = {each.address.lower(): each.sent_at for each in log.sent if not each.is_digest}
    never = datetime.min.replace(tzinfo=UTC)
    # Whoever has waited longest goes first, so the cap starves nobody. Among equals, the query's order holds.
    for key, each in sorted(
        recipients.items(), key=lambda item: (not item[1].budgets, last_sent.get(item[0], never))
    ):
        is_resting = now - last_sent.get(key, never) < timedelta(days=rules.quiet_days)
        (plan.resting if is_resting else plan.due).append(each)
    return plan

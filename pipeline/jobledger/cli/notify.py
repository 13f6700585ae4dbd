import sys
from datetime import datetime, time
from typing import TYPE_CHECKING

import click

from jobledger.console.options import DAY, with_site
from jobledger.console.output import progress, say, warn, warn_if_behind
from jobledger.site import Site

if TYPE_CHECKING:
    from jobledger.notify.mailing import Mailing


@click.command("notify")
@click.option("--send", "is_sending", is_flag=True, help="Send the messages, and record that.")
@click.option("--on", "day", type=DAY, metavar="DAY", help="Show those that were due at the end of this day.")
@click.option("--forget-sent", is_flag=True, help="Erase the record of what was sent, for good.")
@with_site
def command(is_sending: bool, day: datetime | None, forget_sent: bool, site: Site) -> None:
    """Write to users about what their jobs left unused, and to leaders about their budgets.

    Without --send, the messages are only shown.
    """
    from jobledger.billing.tables import with_its_settings
    from jobledger.notify.mailing import preview, send

    if is_sending + bool(day) + forget_sent > 1:
        raise click.UsageError("Give only one of --send, --on and --forget-sent.")
    site = with_its_settings(site)
    if forget_sent:
        _forget_sent(site)
    elif is_sending:
        with progress():
            mailing = send(site)
        for message in mailing.messages:
            say(f"Sent to {message.address}: {message.subject}")
        _summarize(f"Sent {mailing.count_text()}.", mailing)
        if mailing.failure or mailing.refusals:
            sys.exit(1)
    else:
        _show(preview(site, day and datetime.combine(day, time.max).astimezone()), site)
        warn_if_behind(site)


def _show(mailing: "Mailing", site: Site) -> None:
    for message in mailing.messages:
        say(f"To: {message.address or f'{message.user_name} (no address)'}")
        for line in [f"Subject: {message.subject}", "", *message.body.expandtabs().splitlines(), "-" * 78]:
            say(line)
    if mailing.messages:
        _summarize(f"Nothing was sent. This shows {mailing.count_text()}; --send sends them.", mailing)
    else:
        days = site.settings.notify.lookback_days
        _summarize(
            f"No message is due. Only the last {days} days count; --on DAY shows an earlier day's.", mailing
        )


def _summarize(headline: str, mailing: "Mailing") -> None:
    for line in [headline, *mailing.remarks]:
        say(line)
    for line in mailing.problems():
        warn(line)


def _forget_sent(site: Site) -> None:
    from jobledger.billing.tables import up_to_date
    from jobledger.store.lock import locked
    from jobledger.store.mail_log import erase_mail_log

    with progress(), locked(site.warehouse):
        # First, since nothing is published while the record is damaged.
        erase_mail_log(site.warehouse)
        with up_to_date(site):
            say("The record of what was sent is erased. Recent jobs and budgets will be reported again.")

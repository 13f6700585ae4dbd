"""The night's last asset, where the settings ask for it."""

from collections.abc import Iterator

import dagster as dg

from jobledger.config import Settings
from jobledger.defs.loads import backfilled_days
from jobledger.defs.report import report
from jobledger.defs.site_paths import SitePaths
from jobledger.defs.steps import RunNotes, explained
from jobledger.defs.verdict import PUBLICATION, BadOutcome
from jobledger.notify.mailing import send
from jobledger.reports.safe_text import for_terminal


def notify_asset(settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(
        group_name="reports",
        deps=[PUBLICATION, *([report] if settings.report.output else [])],
        output_required=False,
        # After the verdict too, which a mail server that is down must not cut off.
        op_tags={"dagster/priority": "-1"},
    )
    def notify(
        context: dg.AssetExecutionContext, site: SitePaths, notes: dg.ResourceParam[RunNotes]
    ) -> Iterator[dg.MaterializeResult[None]]:
        """Sends the messages that are due, as `jobledger notify --send` does. A backfill sends none."""
        opened, tags = site.open(), context.run.tags
        # The settings may have changed since the UI loaded its assets.
        if backfilled_days(tags) or "dagster/backfill" in tags or not opened.settings.notify.nightly:
            context.log.info("Nothing is sent in a backfill, or without notify.nightly.")
            return
        with explained(context.log, []):
            notes.mailings.append(mailing := send(opened))
        for line in mailing.problems():
            context.log.warning(for_terminal(line))
        if mailing.failure:
            raise BadOutcome(mailing.failure)
        yield dg.MaterializeResult(metadata={"sent": len(mailing.messages), "refused": len(mailing.refusals)})

    return notify

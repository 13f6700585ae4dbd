"""The night's report, where the settings ask for it."""

import dagster as dg

from jobledger.defs.site_paths import SitePaths
from jobledger.defs.steps import RunNotes, explained
from jobledger.defs.verdict import PUBLICATION
from jobledger.reports.overview.files import write_nightly_reports


@dg.asset(
    group_name="reports",
    kinds={"html"},
    # It is materialized even when no table has changed, as after a pull that failed, which the report must then show.
    deps=[PUBLICATION],
)
def report(
    context: dg.AssetExecutionContext, site: SitePaths, notes: dg.ResourceParam[RunNotes]
) -> dg.MaterializeResult[None]:
    """The HTML report, as [report] in the settings asks for it."""
    opened = site.open()
    with explained(context.log, notes.warnings[PUBLICATION.to_user_string()]):
        paths = write_nightly_reports(opened.warehouse, opened.settings.report)
    return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(paths[-1]), "files": len(paths)})

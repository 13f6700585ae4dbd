"""The assets, the job and its schedule, for the command line and for the UI alike."""

from datetime import date

import dagster as dg

from jobledger.defs.days import daily_sources
from jobledger.defs.models import model_assets
from jobledger.defs.notify import notify_asset
from jobledger.defs.raw import raw_assets
from jobledger.defs.report import report
from jobledger.defs.site_paths import SitePaths
from jobledger.defs.steps import RunNotes
from jobledger.defs.verdict import verdict_checks
from jobledger.ingest.clusters import site_zone
from jobledger.sources.registry import SOURCES
from jobledger.store.manifest import load_manifest

JOB_NAME = "nightly"
# An early start costs nothing.
FIRST_PARTITION = date(2015, 1, 1)


def definitions(paths: SitePaths, notes: RunNotes | None = None) -> dg.Definitions:
    """`notes` are those of the command line, for its one run."""
    site = paths.open()
    settings = site.settings
    manifest = load_manifest(site.warehouse)
    zone = site_zone(settings, manifest)
    # The command line's run is of no day, and Dagster would list them all for it.
    daily = daily_sources(settings, manifest) if notes is None else []
    # Today is none of them, as in `status`: it cannot be whole yet.
    days = dg.DailyPartitionsDefinition(start_date=str(settings.first_day or FIRST_PARTITION), timezone=zone)
    job = dg.define_asset_job(JOB_NAME, description="Read what is new, then publish the warehouse.")
    has_sources = any(source.is_configured(settings) for source in SOURCES)
    schedule = dg.ScheduleDefinition(
        name="every_night",
        description="Catches up on every source in the settings.",
        job=job,
        cron_schedule=f"{settings.schedule.minute} {settings.schedule.hour} * * *",
        execution_timezone=zone,
        default_status=dg.DefaultScheduleStatus.RUNNING if has_sources else dg.DefaultScheduleStatus.STOPPED,
    )
    # The command line's config for it is a note for a re-execution, and would otherwise replace both paths.
    site_resource = paths if notes is None else dg.ResourceDefinition(lambda _: paths, config_schema=dict)
    return dg.Definitions(
        assets=[
            *raw_assets(days, daily),
            model_assets(settings),
            *([report] if settings.report.output else []),
            *([notify_asset(settings)] if settings.notify.nightly else []),
        ],
        asset_checks=[verdict_checks(daily)],
        jobs=[job],
        schedules=[schedule],
        resources={"site": site_resource, "notes": dg.ResourceDefinition(lambda _: notes or RunNotes())},
        executor=dg.in_process_executor,
    )

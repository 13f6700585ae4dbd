"""Assets that turn sources into raw Parquet."""

from collections.abc import Collection, Iterator

import dagster as dg

from jobledger.defs.loads import SourceConfig, backfilled_days, outcomes_of, publish_if_changed, run_load
from jobledger.defs.site_paths import SitePaths
from jobledger.defs.steps import RunNotes, explained
from jobledger.defs.verdict import failed_check, judged_at_once, read_check, read_results, will_be_judged
from jobledger.errors import JobledgerError
from jobledger.ingest.source import Load, Source
from jobledger.site import Site
from jobledger.sources.registry import SOURCES


def raw_assets(
    days: dg.DailyPartitionsDefinition, daily: Collection[str]
) -> Iterator[dg.AssetSpec | dg.AssetsDefinition]:
    for source in SOURCES:
        yield dg.AssetSpec(["sources", source.name], group_name="sources", description=source.flag_help)
        yield _raw_asset(source, days if source.name in daily else None)


def _raw_asset(source: Source, days: dg.DailyPartitionsDefinition | None) -> dg.AssetsDefinition:
    @dg.asset(
        name=source.asset,
        description=source.description,
        group_name="raw",
        kinds={"parquet"},
        deps=[["sources", source.name]],
        partitions_def=days,
        backfill_policy=dg.BackfillPolicy.single_run() if days else None,
    )
    def raw(
        context: dg.AssetExecutionContext,
        config: SourceConfig,
        site: SitePaths,
        notes: dg.ResourceParam[RunNotes],
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckEvaluation]:
        try:
            with explained(context.log, notes.warnings[source.asset]):
                if source.name in notes.planned:
                    load, has_work = notes.planned[source.name]
                    if has_work:
                        load.run()
                elif days and (backfilled := backfilled_days(context.run.tags)):
                    load = _backfill(source, site.open(), config, backfilled)
                else:
                    load = run_load(source, site.open(), config, None)
                if notes.has_failed_step:
                    publish_if_changed(site.open())
        except dg.Failure as failure:
            notes.has_failed_step = True
            # The step that judges the loads is not reached.
            yield failed_check(read_check(source), failure)
            raise
        notes.loads[source.name] = load
        yield dg.MaterializeResult(metadata=load.tally)
        if not will_be_judged(context.run, read_check(source)):
            yield from judged_at_once(context, *read_results([source], site.open(), notes))

    return raw


def _backfill(source: Source, site: Site, config: SourceConfig, days: tuple[str, str]) -> Load:
    """Dagster marks every day of a step that succeeds, so here a failure cannot wait for the run's end."""
    load = run_load(source, site, config, days)
    [outcome] = outcomes_of([load], site)
    if outcome.has_failed:
        publish_if_changed(site)
        raise JobledgerError("\n".join(outcome.problems()))
    return load

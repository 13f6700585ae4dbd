"""Each SQL model as an asset, and each SQL check as an asset check.

They are one step, because the database is built, checked and published as a whole.
"""

from collections.abc import Iterator

import dagster as dg

from jobledger.defs.site import Site
from jobledger.models.build import Build, Built, FailedCheckError, publish
from jobledger.models.fingerprint import is_published
from jobledger.models.graph import Query, column_meaning, load_checks, load_models
from jobledger.store.manifest import load_manifest

# The asset behind each table that the models read from outside sql/.
_RAW_ASSETS = {
    "raw_sacct_jobs": "raw_sacct",
    "raw_sacct_steps": "raw_sacct",
    "raw_monitor_runs": "raw_monitor",
    "raw_monitor_samples": "raw_monitor",
    "raw_rejects": "raw_sacct",
    "manifest_readings": "raw_sacct",
    "raw_log_facts": "raw_logs",
    "raw_archive_jobs": "raw_roofline",
    "raw_archive_samples": "raw_roofline",
}


def _spec(model: Query) -> dg.AssetSpec:
    upstream = {_RAW_ASSETS.get(name, name) for name in model.reads if name in _RAW_ASSETS | load_models()}
    return dg.AssetSpec(
        model.name,
        deps=sorted(upstream),
        group_name=model.layer,
        kinds={"duckdb"},
        description=f"{model.description}\n\n```sql\n{model.sql}```",
        skippable=True,
    )


class ModelsConfig(dg.Config):
    only_if_changed: bool = False


@dg.multi_asset(
    specs=[_spec(model) for model in load_models().values()],
    check_specs=[
        dg.AssetCheckSpec(check.name, asset=check.checked_model, description=check.description)
        for check in load_checks()
    ],
    can_subset=True,
)
def models(
    context: dg.AssetExecutionContext, config: ModelsConfig, site: Site
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    warehouse, settings = site.warehouse(), site.settings()
    if config.only_if_changed and is_published(warehouse, load_manifest(warehouse), settings):
        return
    try:
        build = publish(warehouse, settings)
    except FailedCheckError as error:
        yield from _check_results(context, error.build)
        raise
    for name, built in build.models.items():
        if dg.AssetKey(name) in context.selected_asset_keys:
            yield dg.MaterializeResult(asset_key=name, metadata=_metadata(name, built))
    yield from _check_results(context, build)


def _metadata(name: str, built: Built) -> dict[str, int | float | dg.TableSchema]:
    columns = [
        dg.TableColumn(column, kind, description=column_meaning(name, column))
        for column, kind in built.column_types.items()
    ]
    row_count = {} if built.row_count is None else {"dagster/row_count": built.row_count}
    return {**row_count, "dagster/column_schema": dg.TableSchema(columns), "seconds": round(built.seconds, 3)}


def _check_results(context: dg.AssetExecutionContext, build: Build) -> Iterator[dg.AssetCheckResult]:
    for key in context.selected_asset_check_keys:
        rows = build.checks[key.name]
        yield dg.AssetCheckResult(
            asset_key=key.asset_key, check_name=key.name, passed=not rows, metadata={"failing_rows": rows}
        )

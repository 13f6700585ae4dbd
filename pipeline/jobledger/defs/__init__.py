"""Dagster assets, checks and jobs. No other package imports Dagster."""

import warnings

# Single-run backfills are in beta, which is nothing that a user can act on.
warnings.filterwarnings("ignore", message="Parameter `backfill_policy`")

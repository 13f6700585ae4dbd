"""Dagster assets, checks and jobs. No other package imports Dagster."""

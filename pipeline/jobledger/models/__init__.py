"""Finds, orders and runs the SQL files."""

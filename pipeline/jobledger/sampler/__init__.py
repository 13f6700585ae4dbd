"""Watches a command inside a job, and writes a monitor file."""

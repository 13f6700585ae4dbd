"""Any table with one row per job, read through a mapping of its columns."""

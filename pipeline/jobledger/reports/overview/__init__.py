"""The report: one page on a period, for a cluster, a group or a user."""

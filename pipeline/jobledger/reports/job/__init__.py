"""`jobledger job`: the story of one job. Its queries are in sql/report/job."""

-- Stands in front of the view job_demand, so that it is worked out once for all uses of queue.sql, and not for each.
create or replace temp table job_demand as
from jobledger.main.job_demand as runs
where $names and ($first_day is null or counted_at >= $first_day - 2)

-- No table has two rows for one key.
-- Checks: jobs

select 'jobs' as table_name, run_id as repeated_key
from jobs group by run_id having count(*) > 1 or run_id is null
union all
select 'job_gpus', run_id
from job_gpus group by run_id, gpu_model, mig_profile having count(*) > 1
union all
select 'usage_daily', concat_ws(' ', usage_date, cluster, user_name)
from usage_daily
group by usage_date, cluster, user_name, account, group_name, partition_name, qos, phase, gpu_model
having count(*) > 1
union all
select 'roofline_jobs', job_id
from roofline_jobs group by cluster, job_id, started_at having count(*) > 1
union all
select 'usage_by_user', user_name from usage_by_user group by user_name having count(*) > 1
union all
select 'usage_by_group', group_name from usage_by_group group by group_name having count(*) > 1
union all
select 'usage_by_partition', partition_name from usage_by_partition group by partition_name having count(*) > 1
union all
select 'usage_by_phase', phase from usage_by_phase group by phase having count(*) > 1

-- No run, and no day, has hours below zero.
-- Checks: usage_daily

select run_id as place from jobs
where least(cpu_hours, gpu_hours, h200_hours, weighted_gpu_hours) < 0
union all
select concat_ws(' ', usage_date, cluster, user_name) from usage_daily
where least(cpu_hours, gpu_hours, h200_hours, weighted_gpu_hours) < 0

select reason, count(*) as run_count from job_runs where reason is not null group by reason order by run_count desc, reason

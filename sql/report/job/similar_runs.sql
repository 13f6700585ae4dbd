-- The other runs that were submitted to the job's partitions at about its time.

select * exclude (source, job_id_raw, array_job_id, job_name, node_list)
from jobledger.jobs
where submitted_at between $first_at and $last_at and cluster = $cluster
    and coalesce(list_has_any(string_split(partition_name, ','), string_split($partition_name, ',')), partition_name is null and $partition_name is null)
    and run_id not in (select run_id from job_runs)

-- The runs that each source knows. A source leaves out the columns that it has nothing for.
-- Grain: one row per source and run. record_id is unique among all sources, and the lowest rank wins.
-- kind is record (exact ids and times), report (what a job says of itself) or sampling (it only measures a run).

select
    null::varchar as source, null::int as rank, null::varchar as kind, null::boolean as lists_every_job,
    -- False where advice on Slurm is of no use.
    null::boolean as is_slurm,
    null::bigint as record_id, null::varchar as run_id, null::varchar as path,
    null::varchar as cluster, null::boolean as is_cluster_assumed,
    null::varchar as job_id, null::varchar as job_id_raw, null::varchar as array_job_id,
    -- Of reports and samplings: a number that may be the id, and what the runs of one job share.
    null::varchar as possible_id, null::varchar as job_key,
    null::varchar as job_name, null::varchar as user_name, null::varchar as account, null::varchar as partition_name,
    null::varchar as qos, null::varchar as phase, null::varchar as state, null::boolean as is_finished,
    null::bigint as submit_epoch, null::bigint as eligible_epoch, null::bigint as start_epoch, null::bigint as end_epoch,
    null::bigint as held_seconds, null::double as running_seconds, null::boolean as is_time_inferred,
    -- Of times that come from what the job did, not from when it began and ended.
    null::boolean as is_time_lower_bound, null::boolean as is_start_inferred,
    -- Only if its time is known in several stretches.
    null::struct(begin_epoch bigint, held_seconds bigint, running_seconds double)[] as spans,
    null::int as node_count, null::varchar as node_list, null::int as cpu_count, null::int as billing_count,
    -- The part of cpu_count that it held, if that is not all.
    null::double as cpu_share,
    -- What was done about times that contradict each other, and why a value was left out.
    null::varchar as time_repair, null::varchar as bad_cell,
    -- What the source has assumed or left out. Each becomes a notice, whose message goes on from "3 runs".
    null::struct(topic varchar, message varchar)[] as caveats,
    -- gpu_key is NULL if the source says nothing of GPUs. The hint names untyped ones; gpu_model is all that it saw.
    null::ubigint as gpu_key, null::boolean as is_gpu_count_inferred, null::varchar as gpu_type_hint, null::varchar as gpu_model,
    -- The request, whose key is one of _run_gpus_from_sources too; Slurm's reason for the wait; and CODE:SIGNAL.
    null::ubigint as requested_gpu_key, null::int as requested_node_count, null::boolean as is_never_eligible,
    null::varchar as reason, null::varchar as exit_text,
    -- gpu_count if the user has assumed the GPUs; gpu_model if only the hint.
    null::varchar as assumption
where false

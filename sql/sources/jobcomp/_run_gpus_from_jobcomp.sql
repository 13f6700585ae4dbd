-- The GPUs in Tres; before Slurm 20.11, those in Gres, for each node.

with requests as (
    select gpu_key, held_tres as tres, null::varchar as alloc_gres, held_gres as req_gres from _jobcomp_runs
    union
    select requested_gpu_key, requested_tres, null, requested_gres from _jobcomp_runs
)

select * from slurm_gpus(requests)

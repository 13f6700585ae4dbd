-- The GPUs of each run.
-- Grain: one row per run, GPU model and MIG profile.
-- gpu_hours counts a MIG slice as one GPU, as Slurm does; h200_hours takes its share of the card.

with gpus as (
    select
        allocation_key,
        gpu_model,
        mig_profile,
        string_agg(gpu_type, '+' order by gpu_type) as gpu_type,
        sum(gpu_count)::bigint as gpu_count,
        min(card_share * h200_factor) as h200_per_gpu,
        exact_sum(weighted_count) as weighted_count
    from int_allocation_gpus
    inner join gpu_catalog using (gpu_model)
    group by allocation_key, gpu_model, mig_profile
)

select
    runs.run_id,
    gpus.gpu_model,
    gpus.mig_profile,
    gpus.gpu_type,
    gpus.gpu_count,
    gpus.gpu_count * runs.held_seconds / 3600 as gpu_hours,
    gpu_hours * gpus.h200_per_gpu as h200_hours,
    gpus.weighted_count * runs.held_seconds / 3600 as weighted_gpu_hours
from int_runs as runs
inner join gpus using (allocation_key)

-- The Digital Research Alliance of Canada's Reference GPU Units (RGU) of one GPU.
-- Grain: one row per GPU type as Slurm names it, model and MIG profile.
-- Memory sizes share a model, so the size comes from the type's name or the slice's, else it is the usual device's.
-- Scope: range

with gpus as (
    select
        gpus.*,
        catalog.* exclude (gpu_model),
        try_cast(regexp_extract(mig_profile, '(\d+)gb', 1) as double) as slice_gb,
        case
            -- Slices of 1, 2, 3, 4 and 7 sevenths have 1, 2, 4, 4 and 8 eighths of the memory.
            when mig_profile is not null then slice_gb * 8 / [1, 2, 4, 4, 8, 8, 8][mig_profile[1]::int]
            when regexp_matches(gpu_type, '100l\b') then list_max(memory_sizes_gb)
            else try_cast(regexp_extract(gpu_type, '[-_ ](\d+) ?(?:gb?)?(?:$|[-_ ])', 1) as double)
        end as named_gb
    from (select distinct gpu_type, gpu_model, mig_profile, slice_share from _allocation_gpus) as gpus
    inner join gpu_catalog as catalog using (gpu_model)
),

sized as (
    select
        *,
        case
            when list_contains(memory_sizes_gb, named_gb) then named_gb
            when mig_profile is not null and named_gb > memory_gb then list_max(memory_sizes_gb)
            else memory_gb
        end as card_gb
    from gpus
)

select
    gpu_type,
    gpu_model,
    mig_profile,
    coalesce(stated_rgu, round(1.6 * fp32_tflops / 19.5 + 1.6 * bf16_tflops / 312 + 0.8 * card_gb / 40, 1))
        * least(greatest(slice_share, slice_gb / card_gb), 1) as rgu
from sized

-- The GPUs of each count or TRES list, with the share of a card that each is.

with requests as (
    select distinct requested_gpu_key as gpu_key, tres, card_share, null::varchar as alloc_gres, null::varchar as req_gres
    from _table_runs
    where tres is not null
)

select gpus.*, requests.card_share as gpu_share from slurm_gpus(requests) as gpus inner join requests using (gpu_key)

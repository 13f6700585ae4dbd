-- The GPUs in AllocTRES, else in AllocGRES, else in ReqGRES; and those of the request, in ReqTRES, else in ReqGRES.

with spellings as (
    select slurm_gpu_key('sacct', tres, alloc_gres, req_gres) as gpu_key, *
    from (
        select alloc_tres as tres, alloc_gres, req_gres from _sacct_records
        union
        select alloc_tres, alloc_gres, req_gres from _sacct_merged_runs
        union
        select req_tres, null, req_gres from _sacct_records
        union
        select req_tres, null, req_gres from _sacct_merged_runs
    )
)

select * from slurm_gpus(spellings)

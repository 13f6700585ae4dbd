"""The archive's raw tables. They are apart from its settings, which its workers have no time to import."""

from jobledger.store.schema import columns

# The names of each column's metric: as sites rename it, and as cc-metric-collector sends it.
GPU_METRICS = {
    "gpu_util_percent": ("acc_utilization", "nv_util"),
    "gpu_memory_mib": ("acc_mem_used", "nv_fb_mem_used"),
    "power_watts": ("acc_power", "nv_power_usage"),
    "gpu_memory_busy_percent": ("acc_mem_util", "nv_mem_util"),
    "sm_active_percent": ("nv_gpm_sm_util",),
    "tensor_active_percent": ("nv_gpm_any_tensor_util",),
    "memory_active_percent": ("nv_gpm_dram_bw_util",),
    "fp64_active_percent": ("nv_gpm_fp64_util",),
    "fp32_active_percent": ("nv_gpm_fp32_util",),
    "fp16_active_percent": ("nv_gpm_fp16_util",),
}

RAW_TABLES = {
    "archive_jobs": columns(
        integer="reading_id",
        bigint="archive_key signature job_id array_job_id start_epoch submit_epoch duration_seconds node_count "
        "thread_count gpu_count timestep_seconds sample_count gap_count gpu_sample_count gpu_digest",
        varchar="path cluster subcluster job_name user_name account partition_name state sharing meta_json skip_reason failure "
        "gpu_problem",
        boolean="owns_gpu_statistics",
    )
    | {"hosts": ["varchar"], "statistics": [columns(varchar="metric unit", double="avg min max")]},
    "archive_samples": columns(integer="reading_id", bigint="archive_key", varchar="hostname")
    | columns(integer="node_num timestep", double="gflops gbytes_per_s"),
    # Without a gpu_index, a row is of all the job's GPUs on that host: the mean of a percentage, else the sum.
    "archive_gpu_samples": columns(integer="reading_id", bigint="archive_key", varchar="hostname")
    | columns(integer="gpu_index timestep step_seconds", double=" ".join(GPU_METRICS)),
}

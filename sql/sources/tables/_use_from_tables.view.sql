-- What the mapping has of a run's request and use.

select
    record_id, cpu_count as requested_cpu_count, time_limit_seconds, memory as allocated_memory_bytes,
    used_memory as peak_memory_bytes, used_cpu_time as cpu_seconds
from _table_runs

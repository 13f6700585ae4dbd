-- Below every scheduler's own records. A table may be any selection of a cluster's jobs.

select
    'table' as source, 8 as rank, 'record' as kind, false as is_slurm,
    * exclude (tres, card_share, time_limit_seconds, memory, used_memory, used_cpu_time),
    held_seconds::double as running_seconds, node_count as requested_node_count
from _table_runs

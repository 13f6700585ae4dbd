-- Slurm's own word, but below sacct's, which knows of suspensions and of what was granted.

select
    'jobcomp' as source, 2 as rank, 'record' as kind, true as lists_every_job, true as is_finished,
    * exclude (held_tres, held_gres, requested_tres, requested_gres, unix_group, time_limit_seconds, requested_cpu_count, memory_bytes),
    held_seconds::double as running_seconds
from _jobcomp_runs

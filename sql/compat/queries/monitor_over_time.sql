-- One monitored run's samples, thinned for charts: the mean over time, the least and the most of each of $point_count equal spans.
-- Grain: one row per measure, GPU and span that has samples. gpu_index is NULL for the job's own measures, and unless $by_gpu.
-- A position is seconds since the first sample, or the sample's number in a file without times.
-- Rows of one stretch have no gap between them.

with samples as (
    select
        samples.*,
        files.max_interval_ms / 1000 as longest_step,
        -- The GPUs of one moment are read in turn, and must not fall into different spans.
        min(offset_ms) over (partition by sample_number) as moment_ms,
        case
            when files.clock is null then sample_number
            -- The zone takes out the hour that spring skips.
            when files.span_ms > files.duration_ms
                then (epoch_ms(timezone(files.timezone, epoch_ms(files.first_ms + moment_ms))) - files.start_ms) / 1000
            else moment_ms / 1000
        end as position,
        greatest(coalesce(files.duration_ms / 1000, files.sample_count), 1e-3) / $point_count as span_width
    from _weighed_samples as samples
    inner join _monitored_runs as files using (record_id)
    where record_id = $record_id
),

spans as (
    select
        measure,
        if($by_gpu and measure not in ('cpu_cores', 'memory_mib'), gpu_index, null) as shown_gpu,
        floor(position / span_width) as span_number,
        any_value(longest_step) as longest_step,
        min(position) as first_position,
        max(position) as last_position,
        sum(value * weight) / sum(weight) as mean,
        min(value) as least,
        max(value) as most
    from (select *, cpu_percent / 100 as cpu_cores from samples)
    unpivot (value for measure in (gpu_util_percent, gpu_memory_mib, power_watts, cpu_cores, memory_mib))
    group by measure, shown_gpu, span_number
),

marked as (
    select *, first_position - lag(last_position) over series > longest_step as follows_gap
    from spans
    window series as (partition by measure, shown_gpu order by span_number)
)

select
    measure, shown_gpu as gpu_index, count(*) filter (follows_gap) over series as stretch_number,
    first_position, last_position, mean, least, most
from marked
window series as (partition by measure, shown_gpu order by span_number)
order by measure, shown_gpu, span_number

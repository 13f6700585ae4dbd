-- The energy that was measured for each run.
-- Grain: one row per run that has any.
-- Slurm's figure is that of whole nodes, GPUs included, and so are a job archive's and a run's own. The first of these and a sampler's counts alone.

with reported as (
    select coalesce(matches.run_id, reports.run_id) as run_id, sum(energy_joules) / 3.6e6 as kwh, sum(metered_seconds) as seconds
    from _energy_from_sources
    inner join _runs_from_sources as reports using (record_id)
    left join _report_matches as matches on matches.report_id = reports.run_id
    group by all
),

measured as (
    select
        run_id, 1 as precedence, if(use_sacct_energy, node_energy_kwh, monitored_energy_kwh) as kwh,
        null::double as metered_seconds, null::double as metered_gpu_hours
    from job_efficiency
    cross join (select use_sacct_energy from site_metering)
    where kwh is not null
    union all
    select run_id, 2, kwh, seconds, null from reported
    union all
    select run_id, 3, gpu_energy_kwh, null, metered_gpu_hours from job_efficiency where gpu_energy_kwh is not null
)

select
    run_id,
    precedence < 3 as is_of_nodes,
    kwh / runs.held_seconds as measured_kwh_per_second,
    least(coalesce(metered_seconds, metered_gpu_hours * 3600 / totals.gpu_count) / runs.held_seconds, 1) as measured_share
from (
    from measured where precedence = 1
    union all
    from measured as own
    anti join (from measured where precedence < 3) as better on better.run_id = own.run_id and better.precedence < own.precedence
    where own.precedence > 1
)
inner join _runs as runs using (run_id)
inner join _allocation_totals as totals using (allocation_key)
where runs.held_seconds > 0

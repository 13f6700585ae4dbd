-- The series of Prometheus that were tied to each run.
-- Grain: one row per run, GPU or slice, and day of UTC.
-- Scope: range

select
    run_id, sampler as exporter, hostname, gpu_index, mig_slice, mig_profile, gpu_name,
    if(is_labelled, 'label', 'node') as tied_by,
    instant(first_epoch) as first_sampled_at, instant(last_epoch) as last_sampled_at, reading_id, series_number,
    device_key, step_seconds
from _series_ties
inner join _series_sums using (memo_key)
where source = 'prometheus' and first_epoch is not null

-- What each run is charged on each day, by today's rates. What cannot be priced is in unpriced_usage.
-- Grain: one row per run, day, GPU model and rate. A rate with gpu_hour and cpu_hour gives two.
-- amount is quantity times rate times factor, and is not rounded.
-- Scope: day

select
    run_id, job_id, usage_date, cluster, user_name, account, group_name, partition_name, qos, phase, state, gpu_model,
    rate_number, basis, description, quantity, rate, factor, unit, amount, record_digest,
    held_count, charged_seconds, charged_seconds - held_seconds as added_seconds, gpu_cards, billing
from _priced_days
where cause is null
order by usage_date

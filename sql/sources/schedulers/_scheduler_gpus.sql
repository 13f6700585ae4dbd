-- The GPUs among the resources that runs asked for and held, by the settings.
-- Grain: one row per resources_key.
-- Resources are written as in PBS: 2:ngpus=4:gpu_type=a100+1:ngpus=1. Where a record lists none as held, the request counts.

with resources as (
    select resources_key, any_value(columns([
        'scheduler', 'held_resources', 'chunk_resources', 'job_resources', 'cpu_count', 'node_count', 'shares_gpus', 'is_exclusive', 'queue'
    ]))
    from _scheduler_runs
    group by resources_key
),

chunks as (
    select *, unnest(string_split(listed.text, '+')) as chunk
    from (
        select *, unnest([
            { 'origin': 'held', 'text': held_resources }, { 'origin': 'chunk', 'text': chunk_resources }, { 'origin': 'job', 'text': job_resources }
        ]) as listed
        from resources
    )
),

named as (
    select
        *,
        [name for name in site.gpu_resources if contains(chunk, ':' || name || '=')] as names,
        coalesce([name for name in names if not regexp_matches(resource_of(chunk, name), '(?i)^(0+(\.0*)?|false)$')][1], '') as gpu_resource
    from chunks
    cross join site_schedulers as site
),

counted as (
    select
        *,
        coalesce(
            [resource_of(chunk, name) for name in gpu_type_resources if resource_of(chunk, name) <> ''][1],
            -- A site's own name, such as gpu_a100, may be all that names the model.
            if(list_contains(usual_gpu_resources, gpu_resource), null, nullif(gpu_resource, ''))
        ) as gpu_type,
        case
            when listed.origin <> 'job' then null
            when amount.per <> '' then amount.per
            when scheduler = 'lsf' then lsf_gpus_per
            when scheduler = 'gridengine' then gridengine_gpus_per
        end as stated_per,
        case coalesce(stated_per, if(scheduler = 'lsf' and listed.origin = 'job', 'host', 'job'))
            when 'job' then 1 when 'host' then if(cpu_count = 1, 1, node_count) else cpu_count
        end as times,
        if(gpu_resource = '', 0, split_part(chunk, ':', 1)::bigint * try_cast(amount.count as bigint) * times) as gpu_count
    from (
        select *, regexp_extract(resource_of(chunk, gpu_resource), '^(\d{1,6})(?:\.0*)?(?:/(host|task|job)|\(.*)?$', ['count', 'per']) as amount
        from named
    )
),

gathered as (
    select
        resources_key,
        list({ 'gpu_type': gpu_type, 'gpu_count': gpu_count } order by chunk) filter (listed.origin = 'held' and gpu_resource <> '') as of_held,
        list({ 'gpu_type': gpu_type, 'gpu_count': gpu_count } order by chunk) filter (listed.origin = 'chunk' and gpu_resource <> '') as of_chunks,
        list({ 'gpu_type': gpu_type, 'gpu_count': gpu_count }) filter (listed.origin = 'job' and gpu_resource <> '') as of_job,
        bool_or(listed.origin = 'held' and len(names) > 0) as lists_held_gpus,
        min(gpu_type) filter (listed.origin = 'job') as job_type,
        if(count(distinct gpu_type) = 1, min(gpu_type), null) as only_type,
        bool_or(
            listed.origin = 'job' and gpu_count > 0 and stated_per is null and scheduler in ('lsf', 'gridengine') and cpu_count > times
        ) as is_per_assumed,
        bool_or(not are_gpu_resources_set and regexp_matches(chunk, '(?i):[^:=]*(gpu|cuda|nvidia)[^:=]*=([1-9]|true)|:gres=[^:]*gpu'))
        and not bool_or(gpu_resource <> '') as may_hide_gpus
    from counted
    group by resources_key
),

settled as (
    select
        *,
        case
            when may_hide_gpus or job_resources is null then [{ 'gpu_type': null, 'gpu_count': null }]
            when of_chunks is null or gpu_total(of_chunks) = gpu_total(of_job) then coalesce(of_chunks, of_job, [{ 'gpu_type': null, 'gpu_count': 0 }])
            when of_job is null then of_chunks
            -- PBS sums the chunks itself, with their defaults. In Torque nothing says which of two requests took effect.
            when scheduler = 'pbs' then of_job
            else [{ 'gpu_type': null, 'gpu_count': null }]
        end::struct(gpu_type varchar, gpu_count bigint)[] as asked,
        case
            when shares_gpus and not site.count_shared_gpus then [{ 'gpu_type': null, 'gpu_count': 0 }]
            when whole.gpu_count is not null then [{ 'gpu_type': null, 'gpu_count': whole.gpu_count::bigint * node_count }]
            when lists_held_gpus is not true then asked
            -- PBS names the models in the request alone.
            when scheduler <> 'lsf' and gpu_total(of_held) = gpu_total(asked) then asked
            else coalesce(of_held, [{ 'gpu_type': null, 'gpu_count': 0 }])
        end::struct(gpu_type varchar, gpu_count bigint)[] as held
    from resources
    left join gathered using (resources_key)
    left join (select queue, gpu_count from site_whole_nodes) as whole on is_exclusive and whole.queue = resources.queue
    cross join site_schedulers as site
)

select
    resources_key,
    hash('schedulers held', resources_key) as gpu_key,
    hash('schedulers asked', resources_key) as requested_gpu_key,
    [{ 'gpu_type': coalesce(gpus.gpu_type, job_type, only_type), 'gpu_count': gpus.gpu_count } for gpus in held] as held_gpus,
    [{ 'gpu_type': coalesce(gpus.gpu_type, job_type), 'gpu_count': gpus.gpu_count } for gpus in asked] as requested_gpus,
    coalesce(shares_gpus and gpu_total(asked) > 0 and not count_shared_gpus, false) as has_shared_gpu,
    coalesce(shares_gpus and gpu_total(held) > 0 and count_shared_gpus is null, false) as is_sharing_assumed,
    coalesce(is_per_assumed and lists_held_gpus is not true and gpu_count is null, false) as is_count_assumed,
    coalesce(is_per_assumed and lists_held_gpus and gpu_total(held) <> gpu_total(asked), false) as is_request_doubtful,
    coalesce(may_hide_gpus, false) as may_hide_gpus
from settled

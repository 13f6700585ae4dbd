-- What runs held, and what they asked for.

select gpu_key, unnest(held_gpus, recursive := true), false as is_per_node, has_shared_gpu from _scheduler_gpus
union all
select requested_gpu_key, unnest(requested_gpus, recursive := true), false, false from _scheduler_gpus

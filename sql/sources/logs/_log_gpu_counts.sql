-- How many GPUs each logged run held, by its files.
-- Grain: one row per logged run.
-- Slurm's count wins, then the request, then what a program or nvidia-smi saw on one node, times the nodes.
-- Of a range, as in --nodes=2-4, the fewest nodes count, unless something else gives their number.

with said as (
    select
        host_id, is_job, guessed_fields,
        numbered(facts['gpu_count']) as total,
        numbered(facts['gpus_per_node']) as per_node,
        numbered(facts['gpus_per_task']) as per_task,
        numbered(facts['gpus_seen']) as shown,
        numbered(facts['gpus_offered']) as offered,
        numbered(facts['gpus_listed']) as listed,
        numbered(facts['node_count']) as node_count,
        numbered(facts['fewest_nodes']) as fewest_nodes,
        facts['gpu_names'] as names,
        coalesce(facts['process_count'], facts['gpus_of_processes']).evidence as process_evidence,
        greatest(facts['process_count'].value::bigint, facts['gpus_of_processes'].value::bigint) as processes,
        facts['task_count'].value::bigint as task_count,
        facts['tasks_per_node'].value::bigint as tasks_per_node,
        coalesce(contains(lower(facts['partition_name'].value), 'gpu'), false) as is_in_gpu_partition
    from _log_best_facts
    inner join (select log_run_id as host_id, is_job from _log_times) using (host_id)
),

runs as (
    select
        *,
        -- A step may name fewer nodes than the job asked for.
        coalesce(
            fewest_nodes is not null and (node_count is null or (node_count.rank > fewest_nodes.rank and node_count.number < fewest_nodes.number)),
            false
        ) as is_range,
        if(is_range, fewest_nodes.number, coalesce(node_count.number, 1)) as nodes,
        if(is_range, 'the fewest nodes of ' || fewest_nodes.evidence, node_count.evidence) as node_evidence,
        coalesce(
            if(is_job or processes >= offered.number, offered, null),
            if(offered is null, shown, null),
            if(processes >= listed.number, listed, null)
        ) as seen
    from said
),

candidates as (
    select
        host_id,
        if(is_range, node_evidence, null) as range_evidence,
        if(total.rank = 4 and not is_in_gpu_partition, 0, listed.number * nodes) as most,
        if(seen.number < listed.number or listed is null, seen.number, null) as fewest,
        [
            -- A report that lists no GPU says little in a GPU partition.
            (if(total.rank = 4 and is_in_gpu_partition, 9, total.rank), 1, total.number, total.evidence, 'gpu_count' in guessed_fields),
            (
                per_node.rank, 2, per_node.number * nodes, concat_ws(' x ', per_node.evidence, node_evidence),
                'gpus_per_node' in guessed_fields
            ),
            (
                per_task.rank, 3, per_task.number * coalesce(task_count, tasks_per_node * nodes, nodes),
                concat_ws(' x ', per_task.evidence, if(is_range and task_count is null, node_evidence, null)),
                'gpus_per_task' in guessed_fields
            ),
            -- With the nodes unknown, a multiple of one node's GPUs as processes shows that there were several.
            if(
                (node_count is null or 'node_count' in guessed_fields) and processes > seen.number and processes % seen.number = 0,
                (seen.rank, 4, processes, process_evidence, false),
                (seen.rank, 4, seen.number * nodes, concat_ws(' x ', seen.evidence, node_evidence), false)
            ),
            -- A program that names its GPU has one for each of its processes.
            (
                7, 5,
                case
                    when offered is not null then coalesce(processes, 1)
                    when listed is not null then if(processes > 1, processes, null)
                    when names.rank < 7 then coalesce(processes, if(nodes = 1, 1, null))
                end,
                coalesce(process_evidence, offered.evidence, names.evidence), false
            )
        ]::struct(rank int, position int, number bigint, evidence varchar, is_guessed boolean)[] as counts
    from runs
)

select
    host_id,
    -- A script may have been edited since: it cannot have got more than the node has, or fewer than the program was shown.
    list_sort([
        found for found in counts
        if found.number is not null and not coalesce(found.is_guessed and (found.number > most or found.number < fewest), false)
    ])[1] as counted,
    coalesce(ends_with(counted['evidence'], range_evidence), false) as rests_on_range
from candidates

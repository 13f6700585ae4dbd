-- What the figures of these clusters leave out or guess, over all their history. `jobledger status` adds what to do.
select cluster, run_count, gpu_hours, concat_ws(': ', subject, split_part(message, '; ', 1)) as message
from notices
-- The settings' own faults change no figure that is shown.
where topic not in ('unused_term', 'unused_name') and $clusters
order by gpu_hours desc nulls last, cluster, message

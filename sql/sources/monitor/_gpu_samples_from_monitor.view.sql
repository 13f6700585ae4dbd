-- The samples that have a GPU.

select record_id, gpu_index, offset_ms, seconds, weight, gpu_util_percent as percent, gpu_memory_mib as memory_mib, power_watts
from _weighed_samples
where gpu_index is not null

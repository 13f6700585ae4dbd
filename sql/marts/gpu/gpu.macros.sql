create macro pipe_activity(tensor, fp16, fp32, fp64, memory) as
    {'tensor': tensor, 'fp16': fp16, 'fp32': fp32, 'fp64': fp64, 'memory': memory};

-- The pipe whose roof a sample lies under: the busiest. FP16 outside the tensor cores has no peak in the catalog.
create macro busiest_pipe(activity, peaks) as case greatest(activity.tensor, activity.fp16, activity.fp32, activity.fp64)
    when activity.tensor then {'name': 'tensor', 'percent': activity.tensor, 'peak_gflops': peaks.tensor_gflops}
    when activity.fp32 then {'name': 'fp32', 'percent': activity.fp32, 'peak_gflops': peaks.fp32_gflops}
    when activity.fp64 then {'name': 'fp64', 'percent': activity.fp64, 'peak_gflops': peaks.fp64_gflops}
    when activity.fp16 then {'name': 'fp16', 'percent': activity.fp16, 'peak_gflops': null::double}
end;

-- Rates are activity times peak, so the share of the roof and the bound follow from the activities alone.
create macro roofline_place(pipe, memory_percent, peak_gbytes_per_s) as {
    'pipe': pipe.name,
    'peak_gflops': pipe.peak_gflops,
    'peak_gbytes_per_s': peak_gbytes_per_s,
    'gflops': pipe.percent / 100 * pipe.peak_gflops,
    'gbytes_per_s': memory_percent / 100 * peak_gbytes_per_s,
    'arith_intensity': pipe.percent * pipe.peak_gflops / nullif(memory_percent * peak_gbytes_per_s, 0),
    'roof_fraction': greatest(pipe.percent, memory_percent) / 100,
    'bound': case when greatest(pipe.percent, memory_percent) < 1 then null when pipe.percent >= memory_percent then 'compute' else 'memory' end
};

create macro lacks_a_pipe(activity) as activity.tensor is null or activity.fp32 is null or activity.fp64 is null;

-- Idle tensor cores say nothing of the pipes that were not measured, and dcgm-exporter measures no other by default.
create macro has_roofline_place(activity) as activity.memory is not null and coalesce(
    greatest(activity.tensor, activity.fp16, activity.fp32, activity.fp64) >= 1 or not lacks_a_pipe(activity), false
);

-- activity is a pipe_activity of percentages, and peaks is that of gpu_series.
create macro gpu_roofline(activity, peaks) as case
    when has_roofline_place(activity) then roofline_place(busiest_pipe(activity, peaks), activity.memory, peaks.gbytes_per_s)
end;

create macro gpu_roofline_quality(activity, place, is_slice) as case
    when not has_roofline_place(activity) then 'not_measured'
    when place.bound is null then 'idle'
    when place.peak_gflops is null or place.peak_gbytes_per_s is null then 'no_roof'
    when is_slice then 'slice'
    when lacks_a_pipe(activity) then 'some_pipes'
    else 'ok'
end;

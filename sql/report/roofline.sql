-- Samples on the roofline, in cells of a tenth of a decade. Idle ones have no place on its axes.
with chosen as (
    select archive_key
    from roofline_jobs
    semi join (from (select *, started_at as counted_at from jobs) as runs where $runs) using (run_id)
)
select
    cluster, subcluster,
    floor(10 * log10(arith_intensity)) / 10 as log10_intensity, floor(10 * log10(gflops)) / 10 as log10_gflops,
    count(*) as sample_count,
    max(scalar_peak_gflops) as scalar_peak_gflops, max(simd_peak_gflops) as simd_peak_gflops, max(peak_gbytes_per_s) as peak_gbytes_per_s
from roofline_samples
semi join chosen using (archive_key)
where gflops between 1e-3 and 1e7 and arith_intensity between 1e-4 and 1e4
group by all
order by all

-- Stand-ins for what `export roofline` reads, and a database of the first release lacks.
create temp view gpu_series as select null::varchar as run_id where false;
create temp view roofline_jobs as select null::varchar as run_id, archive_key, sample_count from jobledger.roofline_jobs;
create temp view roofline_samples as select *, null::bigint as gpu_count, null::varchar as gpu_model from jobledger.roofline_samples;

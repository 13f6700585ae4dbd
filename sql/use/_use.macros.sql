-- A GPU that was busy for a moment was used, however low its mean.
create macro is_unused(mean, peak, limits) as mean < limits.idle_gpu_efficiency and coalesce(peak < limits.gpu_efficiency, true);

-- Over the time for which the amount is known. Plain sums of doubles, for speed; rounding hides the order of the additions.
create macro integral(amount, seconds) as {
    'total': round(sum(amount * seconds), 4), 'seconds': round(sum(seconds) filter (amount is not null), 4)
};
create macro mean_of(integrals) as exact_sum(integrals['total']) / exact_sum(integrals['seconds']);

-- Without its domain. An address stays whole.
create macro short_host(name) as if(regexp_full_match(name, '[\d.]+'), name, lower(split_part(name, '.', 1)));

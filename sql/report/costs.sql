-- Cost, energy and carbon. Measured and estimated figures cover different hours, so they add up.
select
    gpu_model, total(cost) as cost, total(measured_kwh) as measured_kwh, total(estimated_kwh) as estimated_kwh,
    total(measured_carbon_kg) as measured_carbon_kg, total(estimated_carbon_kg) as estimated_carbon_kg
from usage_costs
where coalesce(cost, measured_kwh, estimated_kwh) is not null and $days
group by all
order by cost desc nulls last, estimated_kwh desc nulls last, gpu_model

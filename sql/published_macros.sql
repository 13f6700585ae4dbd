-- Macros that the published database carries too, so that queries can add up as the models do.

-- A sum that does not depend on the order of its rows, as a sum of doubles would. The factor is 2^60.
create macro exact_sum(amount) as sum((amount * 1152921504606846976.0::double)::hugeint) / 1152921504606846976.0::double;

-- The sum of what is known. It is zero only if every amount is known to be.
create macro total(amount) as 
    case when count(amount) = count(*) or exact_sum(amount) <> 0 then exact_sum(amount) end;

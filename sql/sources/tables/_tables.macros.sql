-- Of a time in the hour that repeats when the clocks go back, the first reading is taken unless it would be too early.
create macro table_clock(seconds) as make_timestamp(seconds::bigint * 1000000);
create macro table_repeat(seconds, is_local, zone) as
    if(is_local, repeat_seconds(table_clock(seconds), local_epoch(table_clock(seconds), zone), zone), 0);
create macro table_epoch(seconds, is_local, zone) as if(is_local, local_epoch(table_clock(seconds), zone), seconds::bigint);
create macro first_reading(second_epoch, repeat_seconds, earliest) as
    if(second_epoch - repeat_seconds < earliest, second_epoch, second_epoch - repeat_seconds);

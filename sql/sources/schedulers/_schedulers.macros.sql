create macro resource_of(chunk, name) as split_part(split_part(chunk, ':' || name || '=', 2), ':', 1);

create macro gpu_total(gpus) as list_sum([entry.gpu_count for entry in gpus]);

create macro caveat_if(holds, topic, message) as if(holds, [{ 'topic': topic, 'message': message }], []);

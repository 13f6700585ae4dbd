"""The ids that Slurm gives to array tasks that have not started, such as 123_[1,5-9:2%4]."""


def holds_task(range_id: str, task: int) -> bool:
    for span in range_id.partition("[")[2].rstrip("].").partition("%")[0].split(","):
        bounds, _, step = span.partition(":")
        first, last = bounds.partition("-")[0], bounds.rpartition("-")[2]
        if (
            first.isdecimal()
            and last.isdecimal()
            and task in range(int(first), int(last) + 1, int(step or 1) or 1)
        ):
            return True
    return False

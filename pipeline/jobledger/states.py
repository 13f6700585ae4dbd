"""Slurm's job states. The SQL models get them as the macros `job_states` and `is_unfinished`."""

UNFINISHED_STATES = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED")
# The run is over, and its job may go on in another.
INTERRUPTED_STATES = ("REQUEUED", "RESIZING", "PREEMPTED", "NODE_FAIL")
# The run is over, and its job certainly goes on.
CONTINUED_STATES = ("REQUEUED", "RESIZING")
JOB_STATES = sorted(
    {*UNFINISHED_STATES, *INTERRUPTED_STATES}
    | {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "REVOKED", "TIMEOUT"}
)

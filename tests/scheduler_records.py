"""Records of PBS, Torque, LSF and Grid Engine. Unless changed, each waits ten minutes and runs for an hour."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from helpers import NEW_YORK

# 2025-06-02 10:00 in New York.
START = 1748872800
END = START + 3600
SUBMIT = START - 600


def _line(letter, job, stamp, values):
    pairs = (
        f"{key.replace('ask_', 'Resource_List.')}={value}"
        for key, value in values.items()
        if value is not None
    )
    moment = datetime.fromtimestamp(stamp, ZoneInfo(NEW_YORK))
    return f"{moment:%m/%d/%Y %H:%M:%S};{letter};{job}.server;{' '.join(pairs).replace('used_', 'resources_used.')}\n"


def torque(job, letter="E", **changes):
    values = {
        **{"user": "ann", "group": "staff", "account": '"lab"', "jobname": "train", "queue": "main"},
        **{
            "ctime": SUBMIT,
            "etime": SUBMIT,
            "start": START,
            "exec_host": "n1/0-3",
            "ask_walltime": "02:00:00",
        },
        **(
            {}
            if letter == "S"
            else {"end": END, "Exit_status": 0, "used_cput": "02:00:00", "used_mem": "1048576kb"}
        ),
    } | changes
    return _line(letter, job, values.get("end") or values["start"] or START, values)


def bare_requeue(job, moment):
    return _line("R", job, moment, {})


def pbs(job, letter="E", **changes):
    values = {
        **{"exec_host": "n1/0*4", "exec_vnode": "(n1:ncpus=4:ngpus=2:mem=4194304kb)", "ask_mem": "4gb"},
        **{"ask_ncpus": 4, "ask_ngpus": 2, "ask_select": "1:ncpus=4:ngpus=2:gpu_type=a100", "run_count": 1},
    }
    return torque(job, letter, **values | changes)


def lsf(
    job,
    hosts=("2*n1", "2*n2"),
    rusage="",
    gpus="",
    alloc="",
    status=64,
    wait_status=0,
    reason=0,
    index=0,
    start=START,
):
    listed = "".join(f' "{host}"' for host in hosts)
    allocated = alloc.replace('"', '""')
    return (
        f'"JOB_FINISH" "10.1" {END} {job} 1017 33554434 4 {SUBMIT} 0 0 {start} "ann" "main" "" "" "" "login" "" "" "" "" '
        f'"1.{job}" 1 "asked" {len(hosts)}{listed} {status} 12.5 "my ""best"" job" "export TOKEN=secret;run" 7000.0 200.0'
        f'{" 0" * 17} "" "lab" {wait_status} 4 "" "" {index} 1048576 0 "" "" "" "" 0 "" {reason} "" -1 "" "" "" "" -1 "" "" '
        f'5136 "" {start} "" "" 1 1042 "{gpus}" 0 7200 0 8192 "select[type == local] order[r15s:pg] rusage[{rusage}] " '
        f'"" -1 "" -1 0 "{allocated}" 0\n'
    )


def gridengine(
    job,
    category="-l h_rt=7200",
    slots=4,
    task=0,
    part="NONE",
    failed=0,
    status=0,
    start=START,
    end=END,
    scale=1,
):
    return (
        f"main:n1:staff:ann:train:{job}:sge:0:{SUBMIT * scale}:{start * scale}:{end * scale}:{failed}:{status}:3600:7000.0:200.0"
        f":1048576.0{':0' * 14}:lab:defaultdepartment:{'smp' if slots > 1 else 'NONE'}:{slots}:{task}:7200.0:1.0:0.5"
        f":{category}:0.000000:{part}:9000000.0:0:0\n"
    )


def gridengine_json(job):
    times = {"submission_time": SUBMIT, "start_time": START, "end_time": END}
    record = {
        **{"job_number": job, "task_number": 0, **{name: time * 10**6 for name, time in times.items()}},
        **{
            "owner": "ann",
            "project": "lab",
            "qname": "main",
            "hostname": "n1",
            "granted_pe": "smp",
            "slots": 4,
        },
        **{"category": "-scope global -hard -l h_rt=7200", "failed": 0, "exit_status": 0},
        "usage": {"eusage": {"cpu": 7200.0, "maxrss": 2.0**30}},
    }
    return json.dumps(record) + "\n"

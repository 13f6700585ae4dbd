"""A stand-in for sacct and its siblings. It answers from slurm.json in the current folder, as of that file's `now`."""

import json
import os
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

FIELDS = (
    "JobID JobIDRaw User State Start Submit Cluster Account Partition End ElapsedRaw NodeList AllocTRES MaxRSS "
    "Reason AdminComment JobName"
)
NEW_YORK = ZoneInfo("America/New_York")


def epoch(text):
    if text.startswith("uts"):
        return int(text[3:])
    return int(datetime.fromisoformat(text).replace(tzinfo=NEW_YORK).timestamp())


class FakeSlurm:
    def __init__(self, folder, monkeypatch):
        self.state = {
            "now": 0,
            "jobs": [],
            "sinfo": "8|g01|gpu|gpu:a100:4(S:0-1)|x86\n",
            "sacctmgr": "gres|gpu\n",
            "down": False,
            # Node, start and end of each event, or None where they are private; and PurgeEventAfter.
            "events": [],
            "purge_events": "NONE",
            # The nodes of the clusters beside c1, and whether sinfo lists them unasked.
            "siblings": {},
            "fed_display": False,
            "max_query_hours": None,
            # What sacct reports on standard error: always; with its records; in place of them.
            "conf_error": None,
            "side_error": None,
            "query_error": None,
        }
        (folder / "bin").mkdir(exist_ok=True)
        for name in ("sacct", "sinfo", "sacctmgr", "squeue"):
            (folder / "bin" / name).write_text(
                f'#!/bin/sh\nexec "{sys.executable}" -S "{__file__}" {name} "$@"\n'
            )
            (folder / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=":")

    def submit(self, job_id, start, hours, **more):
        job = {
            "id": job_id,
            "start": epoch(start),
            "end": epoch(start) + int(hours * 3600),
            "User": f"user{job_id % 3}",
        }
        self.state["jobs"].append(
            job | {"AllocTRES": "cpu=4,gres/gpu=2,node=1", "NodeList": "g01", "JobName": "a|b\nc"} | more
        )

    def at(self, time, **changes):
        self.state |= {"now": epoch(time), **changes}
        Path("slurm.json").write_text(json.dumps(self.state))
        Path("calls.txt").write_text("")
        return datetime.fromtimestamp(self.state["now"], NEW_YORK)

    def questions(self):
        """The period or the ids of each call of sacct since `at`."""
        return [
            line.split("JobName ")[1].replace("T00:00:00", "")
            for line in Path("calls.txt").read_text().splitlines()
            if "JobName " in line
        ]


def report(error):
    if error:
        print(f"sacct: error: {error}", file=sys.stderr)


def sinfo(state, arguments):
    if "-L" in arguments:
        sys.exit("sinfo: invalid option -- 'L'")
    listings = {"c1": state["sinfo"], **state["siblings"]}
    asked = arguments[arguments.index("-M") + 1].split(",") if "-M" in arguments else None
    is_federated = state["fed_display"] and not asked and "--local" not in arguments
    for cluster in asked or (listings if is_federated else ["c1"]):
        if listings[cluster] is None:
            sys.exit("slurm_load_partitions: Unable to contact slurm controller (connect failure)")
        for line in listings[cluster].splitlines():
            print(f"{cluster if is_federated or asked else 'N/A'}|" * arguments[-1].startswith("%V") + line)


def events(state, arguments):
    if state["events"] is None:
        sys.exit(" Error with request: Access/permission denied")
    options = dict(each.split("=") for each in arguments if "=" in each)
    print("Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason")
    print("c1||1700000000|Unknown||cpu=8,gres/gpu=4|Cluster Registered TRES")
    for node, *times in state["events"]:
        start, end = map(epoch, times)
        if start < min(epoch(options["end"]), state["now"]) and end >= epoch(options["start"]):
            print(
                f"c1|{node}|{start}|{end if end <= state['now'] else 'Unknown'}|DOWN|cpu=8,gres/gpu=4|a|b\nc"
            )


def sacct(state, arguments):
    now, options = state["now"], dict(zip(arguments, arguments[1:], strict=False))  # noqa: RUF007
    options |= dict(each.split("=", 1) for each in arguments if each.startswith("--") and "=" in each)
    fields, delimiter = options["--format"].split(","), options["--delimiter"]
    if state["down"] or set(fields) - set(FIELDS.split()) or os.environ.get("SLURM_TIME_FORMAT") != "%s":
        sys.exit("sacct: error: Problem talking to the database: Connection refused")
    print(*fields, sep=delimiter)
    report(state["side_error"])
    if state["query_error"]:
        # As before 23.11.4: the exit status is 0.
        report(state["query_error"])
        return
    if state["max_query_hours"] and "-S" in options:
        end = now if options["-E"] == "now" else epoch(options["-E"])
        if end - epoch(options["-S"]) > state["max_query_hours"] * 3600:
            sys.exit("sacct: error: Too wide of a date range in query")
    for job in state["jobs"]:
        if "-j" in options:
            is_asked = str(job["id"]) in options["-j"].split(",")
        else:
            is_asked = job["end"] >= epoch(options["-S"]) and (
                options["-E"] == "now" or job["start"] < epoch(options["-E"])
            )
        if is_asked and job["start"] <= now:
            is_over = job["end"] <= now
            row = {
                "JobID": job["id"],
                "JobIDRaw": job["id"],
                "Cluster": "c1",
                "Account": "lab",
                "Partition": "gpu",
                **job,
            }
            row |= {
                "State": "COMPLETED" if is_over else "RUNNING",
                "Submit": job["start"],
                "Start": job["start"],
            }
            row |= {
                "End": job["end"] if is_over else "Unknown",
                "ElapsedRaw": min(job["end"], now) - job["start"],
            }
            step = row | {
                "JobID": f"{job['id']}.batch",
                "User": "",
                "Partition": "",
                "JobName": "batch",
                "MaxRSS": "1G" * is_over,
            }
            for each in (row, step):
                print(*(each.get(field, "") for field in fields), sep=delimiter)


if __name__ == "__main__":
    program, *arguments = sys.argv[1:]
    state = json.loads(Path("slurm.json").read_text())
    with Path("calls.txt").open("a") as calls:
        print(program, *arguments, file=calls)
    report(state["conf_error"])
    if "--helpformat" in arguments:
        print(FIELDS)
    elif program == "sacct":
        sacct(state, arguments)
    elif program == "sinfo":
        sinfo(state, arguments)
    elif "event" in arguments:
        events(state, arguments)
    elif "configuration" in arguments:
        print(f"PurgeEventAfter        = {state['purge_events']}")
    else:
        print(state.get(program, "\n".join(str(job["id"]) for job in state["jobs"])))

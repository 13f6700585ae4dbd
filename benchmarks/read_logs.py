"""Generated job logs: `audit` beside the script that it replaces, and a first and a second `run`."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from jobledger.demo.generated_logs import write_plain_logs
from measure import JOBLEDGER, Measured, describe_machine, measure, show, typical

# Fails if anything opens a log, and says so. Workers are started only for logs that are to be opened.
_WATCHED = """
import sys
from jobledger.cli.main import main
def watch(event, arguments):
    if event == "_posixsubprocess.fork_exec" or (event == "open" and str(arguments[0]).endswith(".out")):
        raise SystemExit(f"The second run did this: {event} {arguments[0]}")
sys.addaudithook(watch)
main(sys.argv[1:])
"""


def audit(program: list[str], folder: Path, log_count: int, gpu_seconds: int) -> Measured:
    measured = measure([*program, "--logs-root", "logs", "--output", "audit.json"], folder)
    report = json.loads((folder / "audit.json").read_text())
    if (
        report["n_jobs_parsed"] != log_count
        or abs(report["totals"]["raw_gpu_hours"] - gpu_seconds / 3600) > 0.06
    ):
        sys.exit(
            f"Wrong answer from {program[-1]}: {report['totals']}, not {gpu_seconds / 3600:.1f} GPU-hours"
        )
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=20_000)
    parser.add_argument("--reference", type=Path, help="the folder of aggregate_attribution_compute.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gpu_seconds = write_plain_logs(folder / "logs", arguments.logs, max_bytes=5_000_000)
        size_gb = sum(path.stat().st_size for path in folder.rglob("*.out")) / 1e9
        print(f"{arguments.logs:,} logs, {size_gb:.1f} GB; {describe_machine()}")
        programs = {"jobledger audit": [*JOBLEDGER, "audit"]}
        if arguments.reference:
            script = arguments.reference.absolute() / "aggregate_attribution_compute.py"
            programs["the script"] = [sys.executable, str(script)]
        rounds = [
            [audit(each, folder, arguments.logs, gpu_seconds) for each in programs.values()] for _ in range(3)
        ]
        ours, *others = map(typical, zip(*rounds, strict=True))
        show("jobledger audit", ours)
        for old in others:
            show("the script", old, f"ratio {old.seconds / ours.seconds:.1f} (target: over 1)")
        run = ["run", "--logs", "logs", "--timezone", "UTC", "--warehouse", "warehouse"]
        show("jobledger run --logs", measure([*JOBLEDGER, *run], folder))
        show("the same again, opening no log", measure([sys.executable, "-c", _WATCHED, *run], folder))


if __name__ == "__main__":
    main()

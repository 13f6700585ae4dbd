import sys
from collections import Counter
from pathlib import Path

import click

from jobledger.console.options import with_site
from jobledger.console.output import say, warn
from jobledger.ingest.remarks import Remark, said_once
from jobledger.shipped_files import EXAMPLES_FOLDER
from jobledger.site import Site

ML_ADVICE = """\
# In these files, flops_raw, efficiency, arith_intensity, the ratios and the regions are all computed from
# performance_gflops, so they give it away; and rows of one job are too alike to lie on both sides of a split.
# `jobledger export roofline` writes features and splits without such leaks. This program trains on them:
"""


@click.command("roofline")
@click.option("--base-path", type=click.Path(path_type=Path), help="A cluster's folder in a job archive.")
@click.option(
    "--output-dir",
    type=click.Path(path_type=Path, file_okay=False),
    default="roofline_dataframes",
    show_default=True,
)
@click.option(
    "--done-file", type=click.Path(path_type=Path, dir_okay=False), default="done.txt", show_default=True
)
@click.option("--processes", type=click.IntRange(1), metavar="N", help="[default: the CPUs that it may use]")
@click.option(
    "--save-format",
    type=click.Choice(["csv", "pickle", "both", "compressed", "parquet", "hdf5"]),
    default="both",
    show_default=True,
)
@click.option("--ml-example", is_flag=True, help="Print a scikit-learn program, and do nothing else.")
@with_site
def command(
    base_path: Path | None,
    output_dir: Path,
    done_file: Path,
    processes: int | None,
    save_format: str,
    ml_example: bool,
    site: Site,
) -> None:
    """Write roofline_dataframes.py's files, one for each job.

    The warehouse is neither read nor written.
    """
    if ml_example:
        click.echo(
            ML_ADVICE + (EXAMPLES_FOLDER / "predict_next_timestep.py").read_text(encoding="utf-8"), nl=False
        )
        return
    if base_path is None:
        raise click.UsageError("Name the cluster's folder with --base-path.")
    from jobledger.compat.roofline.batch import Task
    from jobledger.compat.roofline.run import the_cluster, write_dataframes

    task = Task(the_cluster(base_path, site.settings), site.settings, output_dir.absolute(), save_format)
    counts: Counter[str] = Counter()
    failures = []
    try:
        for job, status, detail in write_dataframes(task, done_file, processes):
            counts[status] += 1
            if status == "failed":
                failures.append(Remark("Cannot process", str(job.path), detail))
            else:
                verb = "Processed" if status == "written" else "Skipped"
                say(f"{verb} job {job.prefix}{job.suffix}_{job.start or ''}: {detail}")
    finally:
        for line in said_once(failures):
            warn(line)
    if not counts:
        say("No new jobs to process")
        return
    say(
        f"Completed processing {counts['written']} jobs, skipped {counts['skipped']} jobs, {counts['failed']} failed"
    )
    if counts["failed"] == counts.total():
        sys.exit(1)

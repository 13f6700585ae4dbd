"""The data card: what a person needs to know before training on an export."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from jobledger.reports.ml_export.extra_metrics import ExtraMetrics
from jobledger.reports.ml_export.plan import SPLITS, Plan, columns
from jobledger.reports.safe_text import for_terminal
from jobledger.store.database import Connection

CARD_NAME = "data_card.md"

_SPLIT_RULES = {
    "job": "By job. A digest of the seed, cluster and job id decides, so a job keeps its split as the data grows. "
    "The tasks of an array and the runs of a requeued job stay together.",
    "user": "By user. A digest of the seed and the user's name decides, so a user keeps their split as the data grows.",
    "time": "By time: the earliest jobs train, and the latest test. A job's rows are cut off where the next split "
    "begins, so no target lies in a later split's time. The borders move as the data grows.",
}
_CAUTIONS = """## Cautions

- Features hold only what is known at their own timestep, and the targets are the next timestep's. To predict a value
  of the same timestep instead, leave out every column that is computed from it.
- Identifiers are not features. `quality` says whether the whole job was short, which a running job cannot know.
- Lags and targets are NULL at a series' ends and next to a gap. Rows without a target are kept.
- Rates and peaks are per node. On a shared node the bandwidth includes the neighbours'. GPUs are not measured.
"""


def data_card(
    connection: Connection,
    plan: Plan,
    extra: ExtraMetrics,
    row_counts: Counter[str],
    split_ends: dict[str, datetime],
) -> str:
    query = (
        "select split, count(*), count(distinct user_name), sum(sample_count) from split_jobs group by split"
    )
    sizes = {split: counts for split, *counts in connection.execute(query).fetchall()}
    split_rows = [
        (
            split,
            f"{share:.0%}",
            f"{row_counts[split]:,}",
            jobs,
            users,
            f"{samples - row_counts[split]:,}",
            split_ends.get(split, ""),
        )
        for split, share in zip(SPLITS, plan.shares, strict=True)
        for jobs, users, samples in [sizes.get(split, (0, 0, 0))]
    ]
    filters = [
        ("Clusters", ", ".join(plan.clusters) or "all"),
        ("Start days", f"{plan.first_day or 'the first'} to {plan.last_day or 'the last'}"),
        ("Quality", ", ".join(plan.qualities) or "all"),
    ]
    missing = [(problem, count) for problem, count in extra.problems.most_common()]
    return "\n".join(
        [
            "# Roofline samples\n\nOne row for each job, node and timestep that has both flops and memory bandwidth.\n",
            f"## Splits\n\n{_SPLIT_RULES[plan.split]}{'' if plan.split == 'time' else f' The seed is {plan.seed}.'}\n",
            _table(["Split", "Aim", "Rows", "Jobs", "Users", "Rows left out", "Ends"], split_rows),
            "## Filters\n",
            _table(["Filter", "Kept"], filters),
            "## Columns\n",
            _table(
                ["Column", "Role", "Unit", "Meaning", "Computed from"],
                [column[:5] for column in columns(plan, extra.units)],
            ),
            *(["## Metrics left NULL\n", _table(["Cause", "Jobs"], missing)] if missing else []),
            _CAUTIONS,
        ]
    )


def _table(header: list[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_plain(cell) for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plain(cell: object) -> str:
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", for_terminal(str(cell)))

"""The data card: what a person needs to know before training on an export."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from jobledger.reports.ml_export.plan import SPLITS, Dataset
from jobledger.reports.safe_text import for_terminal

CARD_NAME = "data_card.md"

_SPLIT_RULES = {
    "job": "By job. A digest of the seed, cluster and job id decides, so a job keeps its split as the data grows. "
    "The tasks of an array and the runs of a requeued job stay together.",
    "user": "By user. A digest of the seed and the user's name decides, so a user keeps their split as the data grows.",
    "time": "By time: the earliest jobs train, and the latest test. A job's rows are cut off where the next split "
    "begins, so no target lies in a later split's time. The borders are those of all jobs that are archived or have "
    "GPU samples, and move as the data grows.",
}


def data_card(
    dataset: Dataset, row_counts: Counter[str], left_out: Counter[str], split_ends: dict[str, datetime]
) -> str:
    plan = dataset.plan
    query = "select split, count(*), count(distinct user_name) from split_jobs group by split"
    sizes = {split: counts for split, *counts in dataset.connection.execute(query).fetchall()}
    split_rows = [
        (
            split,
            f"{share:.0%}",
            f"{row_counts[split]:,}",
            *sizes.get(split, (0, 0)),
            f"{left_out[split]:,}",
            split_ends.get(split, ""),
        )
        for split, share in zip(SPLITS, plan.shares, strict=True)
    ]
    filters = [
        ("Clusters", ", ".join(plan.clusters) or "all"),
        ("Start days", f"{plan.first_day or 'the first'} to {plan.last_day or 'the last'}"),
        ("Quality", ", ".join(plan.qualities) or "all"),
        *([("Source", plan.source)] if plan.source else []),
    ]
    missing = dataset.problems.most_common()
    return "\n".join(
        [
            f"# {dataset.title}\n\n{dataset.grain}\n",
            f"## Splits\n\n{_SPLIT_RULES[plan.split]}{'' if plan.split == 'time' else f' The seed is {plan.seed}.'}\n",
            _table(["Split", "Aim", "Rows", "Jobs", "Users", "Rows left out", "Ends"], split_rows),
            "## Filters\n",
            _table(["Filter", "Kept"], filters),
            "## Columns\n",
            _table(
                ["Column", "Role", "Unit", "Meaning", "Computed from"],
                [column[:5] for column in dataset.columns()],
            ),
            *(["## Left out, or NULL\n", _table(["Cause", "Jobs"], missing)] if missing else []),
            "## Cautions\n",
            "".join(f"- {_plain(warning)}\n" for warning in dataset.warnings) + dataset.cautions,
        ]
    )


def _table(header: list[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_plain(cell) for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plain(cell: object) -> str:
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", for_terminal(str(cell)))

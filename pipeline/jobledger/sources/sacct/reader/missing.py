"""What an export's missing columns cost, and the command that would supply them."""

from collections.abc import Collection

from jobledger.formats.slurm import EXPORT_COMMAND

# A column, the sets of columns that can stand in for it, and what is lost without any of them.
_NEEDS: list[tuple[str, list[set[str]], str]] = [
    ("Elapsed", [{"ElapsedRaw"}, {"Start", "End"}], "hours are unknown"),
    ("AllocTRES", [{"AllocGRES"}, {"ReqGRES", "NNodes"}, {"ReqGRES", "AllocNodes"}], "GPU-hours are unknown"),
    ("AllocCPUS", [{"NCPUS"}, {"AllocTRES"}, {"CPUTime"}, {"CPUTimeRAW"}], "CPU-hours are unknown"),
    ("Start", [], "without End either, hours have no day and a resized job is overcounted"),
    ("Submit", [], "waits are unknown"),
    ("Suspended", [], "GPUs held by suspended jobs are not counted"),
]
# Without one of these, only its own values are unknown.
_LABELS = ("User", "Account", "Partition", "State", "NodeList")
# Every message ends in the same words, so that they are said once for all files.
EXPORT_ADVICE = f"This export has all that is needed: {EXPORT_COMMAND}"


def missing_columns_message(columns: Collection[str]) -> str | None:
    missing = [
        f"{column} ({loss})"
        for column, stand_ins, loss in _NEEDS
        if not any(needed.issubset(columns) for needed in [{column}, *stand_ins])
    ]
    missing += [column for column in _LABELS if column not in columns]
    if not missing:
        return None
    return f"it has no column {', '.join(missing)}. {EXPORT_ADVICE}"

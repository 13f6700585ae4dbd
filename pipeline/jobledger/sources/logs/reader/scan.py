"""Finds the few lines of a log that could say something, and hands each to the rules that might read it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from jobledger.gpus.catalog import devices
from jobledger.sources.logs.reader import devices as device_lines
from jobledger.sources.logs.reader import programs, reports, script_lines, slurm_output
from jobledger.sources.logs.reader.excerpt import Excerpt, Line
from jobledger.sources.logs.reader.facts import Fact, Finding, Rank
from jobledger.sources.logs.reader.gpu_names import VENDOR_WORDS
from jobledger.sources.logs.reader.site_patterns import read_site_patterns

Rule = Callable[[Excerpt, Line], Iterator[Finding]]

_WHOLE_BLOCKS = ("report", "scontrol", "table", "listing")
# These look at no other line.
_OF_ONE_LINE: set[Rule] = {
    script_lines.read_moment,
    script_lines.read_state,
    script_lines.read_options,
    script_lines.read_variables,
    device_lines.read_device,
    device_lines.read_counts,
}
_NO_EXCERPT = Excerpt(b"")


def _read_other_scheduler(excerpt: Excerpt, line: Line) -> Iterator[Finding]:
    finding = Finding("other_scheduler", line.offset, line.end_offset)
    finding.add("other_scheduler", "PBS" if "pbs" in line.text.lower() else "LSF", Rank.SCHEDULER, line.text)
    yield finding


@cache
def _rules() -> tuple[BytesAhoCorasick, list[list[Rule]]]:
    """A rule sees only lines with one of its keywords. One pass finds them all; regular expressions are far slower."""
    # Other cards are named with their brand. A short word would be found in every hash.
    words = {max(model.split("_"), key=len) for model in devices()}
    models = {word for word in words if re.fullmatch(r"(?:[abhlpv]|g[bh]|mi)\d\d+\w*|k80", word)}
    keywords: dict[Rule, Sequence[str]] = {
        reports.read_report: ["job id", "job-id", "job_id", "jobid", "job number"],
        reports.read_gpu_load_table: ["gpu load"],
        slurm_output.read_scontrol: ["jobid="],
        slurm_output.read_job_table: ["jobid", "  elapsed"],
        slurm_output.read_kill_message: [" cancelled at "],
        slurm_output.read_allocation: ["alloctres"],
        script_lines.read_moment: [
            "start",
            "began",
            "begin slurm",
            "finished",
            "completed",
            "done at",
            "job done",
            "ended",
            "ending job",
            "end:",
            "end  ",
            "end :",
            "end time",
            "end date",
            "end at",
            "\nend ",
        ],
        script_lines.read_duration: [
            "elapsed:",
            "elapsed :",
            "job ",
            "script ",
            ".sh ",
            ".sbatch ",
            ".slurm ",
        ],
        script_lines.read_state: ["state:", "state :"],
        script_lines.read_options: ["#sbatch", "--gres", "--partition", "--gpus-per-node", "--nodes="],
        script_lines.read_variables: ["slurm_"],
        device_lines.read_device: [
            *VENDOR_WORDS,
            *models,
            "rtx",
            "gtx",
        ],
        device_lines.read_counts: [
            "_visible_devices",
            "num gpus",
            "num_gpus",
            "number of gpus",
            "gpu count",
            "gpu_count",
            " sees ",
            "gpus per node",
            "number of nodes",
            "let's use ",
            "registered. starting",
            *(f"using {count} gpu" for count in range(1, 17)),
            " devices (gpus",
            "device count",
            "device_count",
            "world size",
            "world_size",
            "distributed processes",
            "rank 0 of",
        ],
        device_lines.read_trainer_gpus: ["n_gpu"],
        device_lines.read_mig_slices: [" mig "],
        device_lines.read_processes: ["| processes:"],
        programs.read_submitit: ["submitit "],
        programs.read_wandb_folder: ["run-20"],
        programs.read_train_runtime: ["train_runtime"],
        programs.read_monitoring_address: ["jobid=", "job_id=", "/jobstats/"],
        _read_other_scheduler: ["sender: lsf system", "# lsbatch:", "begin pbs ", "pbs job id"],
    }
    by_keyword: dict[str, list[Rule]] = {}
    for rule, own in keywords.items():
        for word in own:
            by_keyword.setdefault(word, []).append(rule)
    searcher = BytesAhoCorasick([word.encode() for word in by_keyword], implementation=Implementation.DFA)
    return searcher, list(by_keyword.values())


def scan(excerpt: Excerpt, site_patterns: Sequence[str]) -> list[Finding]:
    """In the order of the text."""
    searcher, rules_of_keyword = _rules()
    findings = list(read_site_patterns(excerpt, site_patterns)) if site_patterns else []
    line, block_end_offset = Line("", 0, 0), 0
    tried: set[Rule] = set()
    for keyword, _, end in searcher.find_matches_as_indexes(excerpt.data.lower(), overlapping=True):
        offset = excerpt.offset + end - 1
        if offset >= line.end_offset:
            line, tried = excerpt.line_at(offset), set()
        for rule in rules_of_keyword[keyword]:
            # The lines of a scheduler's block are not a script's as well, but they may name a device.
            if rule in tried or (offset < block_end_offset and not _reads_inside_blocks(rule, line)):
                continue
            tried.add(rule)
            if rule in _OF_ONE_LINE:
                findings += [
                    Finding(style, line.offset, line.end_offset, facts)
                    for style, facts in _found_in(rule, line.text)
                ]
                continue
            for finding in rule(excerpt, line):
                if finding.facts:
                    findings.append(finding)
                if finding.facts and finding.style in _WHOLE_BLOCKS:
                    block_end_offset = finding.end_offset
    return sorted(findings, key=lambda finding: finding.offset)


# A cluster's logs repeat the same few lines.
@lru_cache(maxsize=4096)
def _found_in(rule: Rule, text: str) -> list[tuple[str, list[Fact]]]:
    return [
        (finding.style, finding.facts) for finding in rule(_NO_EXCERPT, Line(text, 0, 0)) if finding.facts
    ]


def _reads_inside_blocks(rule: Rule, line: Line) -> bool:
    if rule is script_lines.read_moment:
        return line.text.lower().lstrip("#= ").startswith(("job ", "begin slurm", "starting "))
    return rule is device_lines.read_device and "=" not in line.text

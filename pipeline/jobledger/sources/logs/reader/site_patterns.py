"""A site's own regular expressions, which beat every built-in rule."""

import re
from collections.abc import Iterator, Sequence

from jobledger.sources.logs.reader.excerpt import Excerpt
from jobledger.sources.logs.reader.facts import Finding, Rank
from jobledger.sources.logs.reader.values import (
    add_job_id,
    add_nodes,
    add_tres,
    gpu_list,
    parse_count,
    parse_seconds,
    parse_state,
    parse_time,
)


def read_site_patterns(excerpt: Excerpt, patterns: Sequence[str]) -> Iterator[Finding]:
    # Of the same length, so that offsets hold.
    data = excerpt.data.replace(b"\r", b"\n")
    for pattern in patterns:
        for found in re.finditer(pattern.encode(), data, re.MULTILINE):
            line = excerpt.line_at(excerpt.offset + found.start())
            finding = Finding(pattern, line.offset, line.end_offset)
            for group, value in found.groupdict(b"").items():
                _add_group(finding, group, value.decode(errors="replace").strip(), line.text)
            yield finding


def _add_group(finding: Finding, group: str, value: str, line: str) -> None:
    rank = Rank.SITE
    match group:
        case "job_id":
            add_job_id(finding, value, rank, line)
        case "nodes":
            add_nodes(finding, value, rank, line)
        case "tres":
            add_tres(finding, value, rank, line)
        case "start" | "end":
            finding.add(group, parse_time(value), rank, line)
        case "elapsed" | "elapsed_seconds":
            has_no_unit = re.fullmatch(r"[\d.]+", value)
            finding.add("elapsed", parse_seconds(f"{value} s" if has_no_unit else value), rank, line)
        case "state":
            finding.add(group, parse_state(value.upper()), rank, line)
        case "gpu_count" | "gpus_per_node":
            finding.add(group, parse_count(value), rank, line)
        case "gpu_model":
            finding.add("gpu_types", gpu_list({value: 1}), rank, line)
        case "user" | "partition":
            finding.add(f"{group}_name", value, rank, line)
        case _:
            finding.add(group, value, rank, line)

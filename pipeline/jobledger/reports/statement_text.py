"""A compute statement as Markdown, LaTeX or JSON."""

import math
import re
from collections.abc import Callable, Iterator

import msgspec

from jobledger.formats.numbers import counted, format_amount, format_hours
from jobledger.reports.safe_text import for_terminal
from jobledger.reports.statement import Footprint, Line, Share, Statement

_HEADINGS = ("Phase", "GPU", "GPU-hours", "H200 factor", "H200-equivalent hours")
_EXPORT = "Run this on the cluster, and give the file to --sacct:"
_CAUSES = {
    "no_gpu_count": ("with no GPU count", "This flag counts such runs:"),
    "no_run_time": ("whose files give no run time", _EXPORT),
    "incomplete_record": ("whose records lack the run time or the GPUs", _EXPORT),
    "no_time_or_id": ("whose files give neither a run time nor a job id", ""),
    "no_job_id": (
        "with no job id, which the scheduler's records may hold already",
        "This counts such runs by themselves:",
    ),
    "other_scheduler": ("of another scheduler than Slurm", ""),
}
_LATEX_WORDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"},
    **{"<": "textless", ">": "textgreater", "|": "textbar"},
}


def as_json(statement: Statement) -> str:
    return msgspec.json.format(msgspec.json.encode(statement)).decode() + "\n"


def as_markdown(statement: Statement) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", for_terminal(text))

    *body, total = ([escaped(cell) for cell in row] for row in _rows(statement))
    rows = [_HEADINGS, ("---", "---", "--:", "--:", "--:"), *body, [cell and f"**{cell}**" for cell in total]]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    opening, *notes = map(escaped, _paragraphs(statement))
    notes += [
        escaped(text) + (f"\n\n    {for_terminal(command)}" if command else "")
        for text, command in _left_out(statement)
    ]
    return "\n\n".join(["## Compute", opening, *[table] * bool(body), *notes]) + "\n"


def as_latex(statement: Statement) -> str:
    def escaped(text: str) -> str:
        def command(found: re.Match[str]) -> str:
            if found[0] in _LATEX_WORDS:
                return f"\\{_LATEX_WORDS[found[0]]}{{}}"
            # After the \\ that ends a row, [ and * would be read as its arguments.
            return f"{{{found[0]}}}" if found[0] in "[]*" else f"\\{found[0]}"

        return re.sub(r"[\\~^<>|&%$#_{}\[\]*]", command, for_terminal(text))

    heading, *body, total = (" & ".join(map(escaped, row)) + r" \\" for row in [_HEADINGS, *_rows(statement)])
    table = [
        *(
            r"\begin{table}[ht]",
            r"\centering",
            r"\caption{Compute by phase and GPU model.}",
            r"\label{tab:compute}",
        ),
        *(r"\begin{tabular}{llrrr}", r"\hline", heading, r"\hline", *body, r"\hline", total, r"\hline"),
        *(r"\end{tabular}", r"\end{table}"),
    ]
    opening, *notes = map(escaped, _paragraphs(statement))
    for text, command in _left_out(statement):
        # Two hyphens would become a dash.
        typed = escaped(command or "").replace("--", "-{}-")
        notes.append(escaped(text) + (rf" \texttt{{{typed}}}" if typed else ""))
    return "\n\n".join([r"\section*{Compute}", opening, *["\n".join(table)] * bool(body), *notes]) + "\n"


FORMATS: dict[str, Callable[[Statement], str]] = {"markdown": as_markdown, "latex": as_latex, "json": as_json}


def _rows(statement: Statement) -> Iterator[tuple[str, ...]]:
    factors = {
        each.gpu_model: f"{each.h200_factor:.3g}"
        for each in statement.factors
        if each.h200_factor is not None
    }

    def row(phase: str, model: str, line: Line | Statement) -> tuple[str, ...]:
        factor = factors.get(model, "")
        if isinstance(line, Line) and (mean := _factor_with_slices(statement, line)) is not None:
            model, factor = f"{model} with slices", f"{mean:.4g}"
        return phase, model, format_hours(line.gpu_hours), factor, format_hours(line.h200_hours)

    for phase in statement.by_phase:
        own = [line for line in statement.by_phase_and_model if line.phase == phase.phase]
        name = phase.phase or "(no phase)"
        yield from (row(name, line.gpu_model or "", line) for line in own)
        if len(own) > 1 and len(statement.by_phase) > 1:
            yield row(name, "all", phase)
    yield row("Total", "", statement)


def _factor_with_slices(statement: Statement, line: Line) -> float | None:
    """The mean factor of a model's hours, if parts of cards make it differ from a whole card's."""
    whole = next((each.h200_factor for each in statement.factors if each.gpu_model == line.gpu_model), None)
    if whole is None or line.h200_hours is None or not line.gpu_hours:
        return None
    is_whole = math.isclose(line.h200_hours, line.gpu_hours * whole, rel_tol=1e-6, abs_tol=1e-4)
    return None if is_whole else line.h200_hours / line.gpu_hours


def _slices(statement: Statement) -> Iterator[str]:
    lines = statement.by_phase_and_model
    models = {line.gpu_model for line in lines if _factor_with_slices(statement, line) is not None}
    if wholes := [
        f"{each.h200_factor:.3g} for {each.gpu_model}"
        for each in statement.factors
        if each.gpu_model in models
    ]:
        yield (
            "A row with slices includes hours on parts of a card, and its factor is the mean over all its hours. "
            f"That of a whole card is {', '.join(wholes)}."
        )


def _paragraphs(statement: Statement) -> Iterator[str]:
    first, last = statement.first_day, statement.last_day
    period = "" if not (first and last) else f" on {first}" if first == last else f" from {first} to {last}"
    cpus = f", and {format_hours(statement.cpu_hours)} CPU-hours" if statement.cpu_hours else ""
    if statement.gpu_hours is None:
        used = f" It used {format_hours(statement.cpu_hours)} CPU-hours." if cpus else ""
        yield f"The GPU-hours of this work{period} are not known, for the reasons below.{used}"
    else:
        in_h200 = (
            ""
            if statement.h200_hours is None
            else f", or {format_hours(statement.h200_hours)} H200-equivalent hours"
        )
        yield (
            f"This work used {'at least ' * bool(statement.left_out)}{format_hours(statement.gpu_hours)} GPU-hours{period}"
            f"{in_h200}{cpus}. GPU-hours count the time that GPUs were "
            "allocated. H200-equivalent hours weigh them by the factors in the table, which compare peak dense BF16 "
            "throughput unless set otherwise; a MIG slice counts as its share of the card."
        )
    if statement.gpu_hours:
        yield from _slices(statement)
        yield " ".join(_basis(statement))
        yield _outcomes(statement)
    if footprint := " ".join(_footprint(statement.footprint)):
        yield footprint


def _outcomes(statement: Statement) -> str:
    """A share of nothing is not named, since it may only be unknown."""
    if (statement.unknown_state.fraction or 0) > 1 - 1e-9:
        return "The files do not say how the runs ended."
    sentences = [
        f"{opening} {_share(share)}."
        for opening, share in [
            ("Failed runs took", statement.failed),
            ("Cancelled runs took", statement.cancelled),
            ("Runs that reached their time limit took", statement.timed_out),
            ("How the runs ended is not known for", statement.unknown_state),
        ]
        if share.gpu_hours
    ]
    return " ".join(sentences) or "None of these runs failed, was cancelled or reached its time limit."


def _footprint(used: Footprint) -> Iterator[str]:
    def carbon(kg: float | None) -> str:
        return "" if kg is None else f" ({format_hours(kg)} kg CO2e)"

    if used.measured_kwh:
        yield f"Measured energy use was {format_hours(used.measured_kwh)} kWh{carbon(used.measured_carbon_kg)}."
    if used.node_measured_kwh and used.node_measured_kwh == used.measured_kwh:
        yield "It is that of whole machines, which other jobs may have shared."
    elif used.node_measured_kwh:
        yield f"Of that, {format_hours(used.node_measured_kwh)} kWh are those of whole machines, perhaps shared."
    if used.estimated_kwh:
        yield (
            f"The GPU time that was not measured took an estimated {format_hours(used.estimated_kwh)} kWh"
            f"{carbon(used.estimated_carbon_kg)} at full board power, without CPUs and memory."
        )
    if used.pues and used.grid_grams_per_kwh and (used.measured_carbon_kg or used.estimated_carbon_kg):
        pues, grams = (
            " or ".join(f"{each:g}" for each in values) for values in (used.pues, used.grid_grams_per_kwh)
        )
        yield f"Carbon assumes a PUE of {pues} and {grams} g CO2e per kWh."
        if used.kwh_without_carbon:
            yield f"It leaves out {format_hours(used.kwh_without_carbon)} kWh on clusters without a grid intensity."
    if used.unpowered_gpu_hours:
        yield f"There is no energy figure for {format_hours(used.unpowered_gpu_hours)} GPU-hours on GPUs of unknown power."
    charges = ({} if used.cost is None else {used.currency or "": used.cost}) | used.other_charges
    if charges:
        amounts = " and ".join(format_amount(amount, unit) for unit, amount in charges.items())
        yield f"At the site's rates it cost {amounts}."
        if used.unpriced_gpu_hours or used.unpriced_cpu_hours:
            gpu, cpu = format_hours(used.unpriced_gpu_hours), format_hours(used.unpriced_cpu_hours)
            yield f"That leaves out {gpu} GPU-hours and {cpu} CPU-hours that have no price."


def _share(share: Share) -> str:
    percent = "" if share.fraction is None else f" ({share.fraction:.1%})"
    return f"{format_hours(share.gpu_hours)} GPU-hours{percent}"


def _basis(statement: Statement) -> Iterator[str]:
    stated, inferred, assumed = (
        _share(share) if share.gpu_hours else "none"
        for share in (statement.stated, statement.inferred, statement.assumed)
    )
    yield (
        f"Of the total, {stated} are stated by the scheduler, {inferred} are inferred from logs, scripts or trackers, "
        f"and {assumed} are assumed."
    )
    if statement.assumed_model.gpu_hours:
        yield f"For {_share(statement.assumed_model)}, only the GPU model is assumed."
    if statement.without_factor.gpu_hours:
        yield f"{_share(statement.without_factor)} have no factor, and are not in the H200-equivalents."
    if statement.guessed_factor.gpu_hours:
        doubts = "; ".join(f"{each.gpu_model}: {each.doubt}" for each in statement.factors if each.doubt)
        yield f"{_share(statement.guessed_factor)} rest on a guessed or disputed factor ({doubts})."
    if statement.unlisted_gpus:
        yield f"The catalog lacks {', '.join(statement.unlisted_gpus)}; give a factor under [gpus.h200_factors] in the settings."
    elif any(each.gpu_model == "unknown" for each in statement.factors):
        yield "Where logs name no model, --assume-gpus MODEL:COUNT gives it."
    doubtful = [
        statement.inferred,
        statement.assumed,
        statement.assumed_model,
        statement.without_factor,
        statement.guessed_factor,
    ]
    if not any(share.gpu_hours for share in doubtful):
        yield "None of these hours rests on a guess."


def _left_out(statement: Statement) -> Iterator[tuple[str, str | None]]:
    """Each with what to type."""
    for each in statement.left_out:
        cause, advice = _CAUSES[each.cause]
        hours = f" of {format_hours(each.run_hours)} hours in all" if each.run_hours else ""
        name = each.example_path and "/".join(each.example_path.split("/")[-3:])
        example = f" ({'such as ' * (each.run_count > 1)}{name})" if name else ""
        runs = counted(each.run_count, "run")
        yield (
            f"Not included: {runs}{hours} {cause}{example}.{f' {advice}' if each.remedy else ''}",
            each.remedy,
        )
    if statement.undated_gpu_hours:
        hours = format_hours(statement.undated_gpu_hours)
        yield (
            f"Not included: {hours} GPU-hours of runs with no known date. They count without --from and --to.",
            None,
        )

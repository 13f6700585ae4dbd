"""From the name that a site or a driver gives a GPU to a catalog model and a MIG profile."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobledger.gpus.catalog import UNKNOWN, devices, model_facts

_MAX_TOKENS = 32
_MEMORY = re.compile(r"\d+gb")
# 3g.40gb, 3g_40gb, 3.40 or 3g; but not the 4.0 of a bus.
_MIG_PROFILE = re.compile(
    r"(?<![a-z0-9])(?:\d+c\.)?(?P<slices>[1-7])"
    r"(?:g[._-]?(?P<memory>\d+)gb?|g?\.(?P<short_memory>[5-9]|[1-9]\d+)(?:gb)?|g)(?![a-z0-9])"
)


class Gpu(NamedTuple):
    gpu_model: str | None
    mig_profile: str | None


class GpuNames:
    """Matches on whole tokens, so that `a10` is not found in `a100`, nor `h200` in `gh200`."""

    def __init__(self, models: Iterable[str], aliases: Mapping[str, Gpu]) -> None:
        spellings = model_facts()["spellings"]
        self._aliases = {"".join(_tokens(alias)): gpu for alias, gpu in aliases.items()}
        self._spellings = [
            (spelling.split(), model)
            for model in models
            if model != UNKNOWN
            for spelling in ["".join(_tokens(model)), *spellings.get(model, [])]
        ]

    def identify(self, name: str) -> Gpu:
        """An alias names the card; a slice of it stays a slice."""
        mig = _MIG_PROFILE.search(name.lower())
        tokens = _tokens(_MIG_PROFILE.sub(" ", name.lower()))
        without_memory = [token for token in tokens if not _MEMORY.fullmatch(token)]
        own_alias = self._aliases.get("".join(_tokens(name)))
        alias = own_alias or self._aliases.get("".join(tokens)) or self._aliases.get("".join(without_memory))
        model = alias.gpu_model if alias else self._model(tokens)
        profile = (alias and alias.mig_profile) or (
            _profile(mig) if mig else _slice_named_by_memory(model, tokens)
        )
        # A slice of unknown size must not pass for a whole card.
        if not profile and not own_alias and ("mig" in tokens or _memory_below_any_card(model, tokens)):
            return Gpu(None, None)
        return Gpu(model, profile)

    def _model(self, tokens: list[str]) -> str | None:
        words = {
            "".join(tokens[start:end]): set(range(start, end))
            for start in range(len(tokens))
            for end in range(start + 1, len(tokens) + 1)
        }
        matches = [
            (set().union(*(words[word] for word in spelling)), model)
            for spelling, model in self._spellings
            if all(word in words for word in spelling)
        ]
        # `h100 pcie` beats `h100` because it explains more of the name. Two different cards explain nothing.
        best = {model for used, model in matches if not any(used < other for other, _ in matches)}
        return best.pop() if len(best) == 1 else None


def _tokens(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())[:_MAX_TOKENS]


def _profile(mig: re.Match[str]) -> str:
    memory_gb = mig["memory"] or mig["short_memory"]
    return f"{mig['slices']}g.{memory_gb}gb" if memory_gb else f"{mig['slices']}g"


def _slice_named_by_memory(model: str | None, tokens: list[str]) -> str | None:
    """`h100_40gb` is a slice, because no H100 is that small; `a100_40gb` is a card."""
    memory = _memory_below_any_card(model, tokens)
    return next(
        (each for each in model_facts()["mig_profiles"].get(model, []) if each.endswith(f".{memory}")), None
    )


def _memory_below_any_card(model: str | None, tokens: list[str]) -> str | None:
    if model is None or model not in model_facts()["mig_profiles"]:
        return None
    # Some sites name a card by its usable memory, which is a little less.
    least_gb = 0.9 * min(device["memory_gb"] for device in devices()[model])
    return next((token for token in tokens if _MEMORY.fullmatch(token) and int(token[:-2]) < least_gb), None)

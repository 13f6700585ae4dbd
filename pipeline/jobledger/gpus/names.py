"""From the name that a site or a driver gives a GPU to a catalog model and a MIG profile."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobledger.gpus.catalog import UNKNOWN, devices, model_facts

_MAX_TOKENS = 32
_MIG_PROFILE = re.compile(r"(?<![a-z0-9])(?:\d+c\.)?([1-7])(?:g[._-]?(\d+)gb?|g?\.(\d+)(?:gb)?)(?![a-z0-9])")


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
        if alias := self._aliases.get("".join(_tokens(name))):
            return alias
        mig = _MIG_PROFILE.search(name.lower())
        tokens = _tokens(_MIG_PROFILE.sub(" ", name.lower()))
        alias = self._aliases.get("".join(tokens))
        model = alias.gpu_model if alias else self._model(tokens)
        if mig:
            return Gpu(model, f"{mig[1]}g.{mig[2] or mig[3]}gb")
        return Gpu(model, _slice_named_by_memory(model, tokens))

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


def _slice_named_by_memory(model: str | None, tokens: list[str]) -> str | None:
    """`h100_40gb` is a slice, because no H100 is that small; `a100_40gb` is a card."""
    if model is None or model not in model_facts()["mig_profiles"]:
        return None
    smallest_card_gb = min(device["memory_gb"] for device in devices()[model])
    for profile in model_facts()["mig_profiles"][model]:
        memory = profile.split(".")[1]
        if memory in tokens and int(memory.removesuffix("gb")) < smallest_card_gb:
            return str(profile)
    return None

"""GPU models with their figures, H200 factors and weights, after the site's settings."""

import csv
import math
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

# The workers that read logs need only the names, and the settings are slow to import.
if TYPE_CHECKING:
    from jobledger.config import Gpus

UNKNOWN = "unknown"
H200_BF16_TFLOPS = 989


@dataclass(frozen=True)
class GpuModel:
    gpu_model: str
    h200_factor: float | None
    factor_doubt: str | None
    weight: float | None
    mig_slice_count: int | None
    stated_rgu: float | None
    memory_sizes_gb: list[float]
    bandwidths_gb_per_s: list[float | None]
    device: str | None = None
    bf16_tflops: float | None = None
    fp32_tflops: float | None = None
    fp64_tflops: float | None = None
    memory_gb: float | None = None
    bandwidth_gb_per_s: float | None = None
    power_watts: float | None = None


@cache
def model_facts() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))


@cache
def devices() -> dict[str, list[dict[str, Any]]]:
    """The devices of each model. The first one stands for the model."""
    by_model: dict[str, list[dict[str, Any]]] = {}
    with Path(__file__).with_name("devices.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            model, device, _ = row.pop("gpu_model"), row.pop("device"), row.pop("sources")
            figures = {name: float(value) if value else None for name, value in row.items()}
            by_model.setdefault(model, []).append({"device": device, **figures})
    return by_model


def build_catalog(site: "Gpus") -> dict[str, GpuModel]:
    keys = dict.fromkeys([*devices(), *model_facts()["audit_factors"], *site.h200_factors])
    return {key: _model(key, site) for key in keys}


def _model(key: str, site: "Gpus") -> GpuModel:
    facts = model_facts()
    figures = devices().get(key, [{}])[0]
    factor, doubt = _h200_factor(key, figures.get("bf16_tflops"), site)
    profiles = facts["mig_profiles"].get(key)
    usual_by_size = {device["memory_gb"]: device for device in reversed(devices().get(key, []))}
    return GpuModel(
        gpu_model=key,
        h200_factor=factor,
        factor_doubt=doubt,
        weight=site.weights.get(key, facts["weights"].get(key)),
        mig_slice_count=int(profiles[-1].split("g")[0]) if profiles else None,
        stated_rgu=site.rgu.get(key, facts["rgu"].get(key)),
        memory_sizes_gb=sorted(usual_by_size),
        bandwidths_gb_per_s=[usual_by_size[size]["bandwidth_gb_per_s"] for size in sorted(usual_by_size)],
        **figures,
    )


def _h200_factor(key: str, bf16_tflops: float | None, site: "Gpus") -> tuple[float | None, str | None]:
    facts = model_facts()
    if key in site.h200_factors:
        return site.h200_factors[key], facts["audit_doubts"][key] if key == UNKNOWN else None
    if site.factors == "audit" and key in facts["audit_factors"]:
        return facts["audit_factors"][key], facts["audit_doubts"].get(key)
    if bf16_tflops is None:
        return None, None
    ratio = bf16_tflops / H200_BF16_TFLOPS
    doubt = next((why for models, why in facts["datasheet_doubts"].items() if fnmatchcase(key, models)), None)
    return ratio if site.factors == "datasheet" else _round_up(ratio), doubt


def _round_up(ratio: float) -> float:
    """To two significant figures."""
    scale: int = 10 ** (1 - math.floor(math.log10(ratio)))
    return math.ceil(ratio * scale) / scale

"""The job's own GPUs, through NVML."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pynvml

_READINGS: dict[str, Callable[[Any], object]] = {
    "gpu_names": lambda device: pynvml.nvmlDeviceGetName(device),
    "gpu_memory_used_mb": lambda device: pynvml.nvmlDeviceGetMemoryInfo(device).used >> 20,
    "gpu_memory_free_mb": lambda device: pynvml.nvmlDeviceGetMemoryInfo(device).free >> 20,
    "gpu_utilization_percent": lambda device: pynvml.nvmlDeviceGetUtilizationRates(device).gpu,
    "gpu_power_watts": lambda device: round(pynvml.nvmlDeviceGetPowerUsage(device) / 1000, 1),
}


class Gpus:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._devices: dict[int, Any] = {}
        # No driver, no library, no GPU.
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            for position, name in enumerate(_own_devices(environment, pynvml.nvmlDeviceGetCount())):
                with suppress(pynvml.NVMLError):
                    if name.isdecimal():
                        self._devices[int(name)] = pynvml.nvmlDeviceGetHandleByIndex(int(name))
                    elif name.startswith(("GPU-", "MIG-")):
                        self._devices[position] = pynvml.nvmlDeviceGetHandleByUUID(name)

    def sample(self) -> dict[str, object]:
        """One value for each GPU, joined by `;`. A reading that fails costs only itself."""
        devices = [self._devices[index] for index in sorted(self._devices)]
        readings = {
            name: ";".join(_reading(read, device) for device in devices) for name, read in _READINGS.items()
        }
        return {"gpu_ids": ";".join(map(str, sorted(self._devices))), **readings}


def _own_devices(environment: Mapping[str, str], count: int) -> list[str]:
    """Without cgroups, NVML shows the other jobs' GPUs too."""
    everything = list(map(str, range(count)))
    if "CUDA_VISIBLE_DEVICES" in environment:
        return environment["CUDA_VISIBLE_DEVICES"].replace(" ", "").split(",")
    if "SLURM_JOB_ID" not in environment:
        return everything
    listed = (environment.get("SLURM_STEP_GPUS") or environment.get("SLURM_JOB_GPUS") or "").split(",")
    # These are the node's numbers. With cgroups, NVML shows as many GPUs, numbered from 0.
    return everything if len(listed) == count and all(listed) else listed


def _reading(read: Callable[[Any], object], device: Any) -> str:
    try:
        return str(read(device))
    except pynvml.NVMLError:
        return "N/A"

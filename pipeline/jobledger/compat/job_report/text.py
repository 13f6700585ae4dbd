"""The report on one job, in the sections and lines of resource_monitor_report.py."""

from collections.abc import Iterator
from datetime import datetime

from jobledger.compat.job_report.figures import Figures, first_known, product
from jobledger.reports.safe_text import for_terminal

# A label with its value, or a line as it stands.
Line = tuple[str, object] | str


def report_text(job: Figures) -> str:
    flags = job.flags
    lines: list[Line] = [
        "=" * 80,
        f"RESOURCE CONSUMPTION REPORT - {_shown(job.name)}",
        "=" * 80,
        f"Generated: {datetime.now():%F %T}",
        f"Job ID: {_shown(job.job_id)}",
        f"Exit Status: {_shown(flags.exit_status)}",
    ]
    for title, section in {
        "JOB CONFIGURATION": _configuration(job),
        "CPU CORE-HOUR ANALYSIS": _cpu(job),
        "GPU CORE-HOUR ANALYSIS": _gpu(job),
        "USE PER GPU": _each_gpu(job),
        "MEMORY CONSUMPTION": _memory(job),
        "STORAGE CONSUMPTION": _storage(job),
        "RESOURCE REQUEST RECOMMENDATIONS": _recommendations(job),
        "NOTES": (f"  {note}" for note in job.notes),
        "REPORT FILES": iter([("Resource CSV", flags.csv), ("Resource Report", flags.output)]),
    }.items():
        if body := list(section):
            lines += ["", title, "-" * 80, *body]
    texts = (
        line if isinstance(line, str) else f"  {line[0] + ':':25}{_shown(line[1])}"
        for line in [*lines, "=" * 80]
    )
    return "".join(f"{for_terminal(text)}\n" for text in texts)


def _shown(value: object, pattern: str = "{}") -> str:
    return "N/A" if value is None else pattern.format(value)


def _size(mib: float | None) -> str | None:
    return None if mib is None else f"{mib:.1f} MB ({mib / 1024:.2f} GB)"


def _configuration(job: Figures) -> Iterator[Line]:
    seconds, flags = job.seconds, job.flags
    yield (
        "Total Duration",
        None
        if seconds is None
        else f"{seconds // 3600}h {seconds // 60 % 60}m {seconds % 60}s ({seconds} seconds)",
    )
    for label, epoch in [("Start Time", job.start_epoch), ("End Time", job.end_epoch)]:
        yield label, None if epoch is None else f"{job.local_time(epoch):%F %T}"
    yield "Node", job.node
    yield "CPU Cores Allocated", _shown(job.cpu_cores, "{:g}")
    yield "GPU Count Allocated", _shown(job.gpu_count, "{:g}")
    yield "Batch Size", flags.batch_size
    yield "Total Configurations", flags.total_configurations
    yield "Atoms per Molecule", flags.atoms_per_molecule
    yield "Electronic States", flags.electronic_states
    yield "Monitor Samples", job.run["sample_count"]
    yield "Covered by Samples", _shown(job.coverage, "{:.1%} of the duration")


def _cpu(job: Figures) -> Iterator[Line]:
    yield "Formula", "(Duration in hours) x (CPU cores)"
    yield "Calculation", f"({_shown(job.seconds)} sec / 3600) x {_shown(job.cpu_cores, '{:g}')} cores"
    yield "CPU Core-Hours", _shown(product(job.hours, job.cpu_cores), "{:.3f} core-hours")
    yield "Mean CPU Utilization", _shown(job.run["mean_cpu_percent"], "{:.1f}%")
    yield "Peak CPU Utilization", _shown(job.run["peak_cpu_percent"], "{:.1f}%")
    yield "Est. Used Core-Hours", _shown(job.used_core_hours, "{:.3f} core-hours")
    yield "Note", "CPU Core-Hours above are allocated core-hours"


def _gpu(job: Figures) -> Iterator[Line]:
    yield "Formula", "(Duration in hours) x (GPU count)"
    yield "Calculation", f"({_shown(job.seconds)} sec / 3600) x {_shown(job.gpu_count, '{:g}')} GPUs"
    yield "GPU Core-Hours", _shown(product(job.hours, job.gpu_count), "{:.3f} core-hours")
    yield "Mean GPU Utilization", _shown(job.run["mean_gpu_util_percent"], "{:.1f}%")
    yield "Peak GPU Utilization", _shown(job.run["peak_gpu_util_percent"], "{:.1f}%")
    yield "Est. Used GPU-Hours", _shown(job.used_gpu_hours, "{:.3f} GPU-hours")
    yield "Note", "Actual GPU utilization may be lower than allocation"


def _each_gpu(job: Figures) -> Iterator[Line]:
    for gpu in job.gpus:
        figures = {
            "mean_gpu_util_percent": "mean {:.1f}%",
            "peak_gpu_util_percent": "peak {:.1f}%",
            "peak_gpu_memory_mib": "VRAM {:.0f} MB",
            "energy_kwh": "{:.3g} kWh",
            "gpu_name": "{}",
        }
        yield (
            f"GPU {gpu['gpu_index']}",
            ", ".join(each.format(gpu[name]) for name, each in figures.items() if gpu[name] is not None)
            or None,
        )


def _memory(job: Figures) -> Iterator[Line]:
    run = job.run
    yield "Process Average Memory", _size(run["mean_memory_mib"])
    yield "Process Peak Memory", _size(run["peak_memory_mib"])
    yield (
        "Process Avg x Duration",
        _shown(product(run["weighted_memory_mib"], 1 / 1024, job.counted_hours), "{:.3f} GB-hours"),
    )
    yield ""
    yield "System Average Usage", _size(run["mean_node_memory_mib"])
    yield "System Peak Usage", _size(run["peak_node_memory_mib"])
    yield "System Avg Usage %", _shown(run["mean_node_memory_percent"], "{:.1f}%")
    yield "System Peak Usage %", _shown(run["peak_node_memory_percent"], "{:.1f}%")
    yield (
        "System Memory Limit",
        first_known(job.flags.memory_limit_mb, _shown(run["allocated_memory_mib"], "{:.0f}")),
    )
    yield ""
    yield "Peak GPU VRAM Used", _size(run["peak_gpu_memory_mib"])
    yield f"GPU VRAM +{run['headroom']:.0%}", _size(job.advice["gpu_memory_mib"])


def _growth(before: int | None, after: int | None) -> int | None:
    return None if before is None or after is None else max(0, after - before)


def _storage(job: Figures) -> Iterator[Line]:
    flags = job.flags
    files = _growth(flags.file_count_before, flags.file_count_after)
    size_bytes = _growth(flags.storage_before_bytes, flags.storage_after_bytes)
    yield "Storage Path", flags.storage_path
    yield "Files Before Job", flags.file_count_before
    yield "Files After Job", flags.file_count_after
    yield "Total Output Files", files
    for label, size in [
        ("Size Before Job", flags.storage_before_bytes),
        ("Size After Job", flags.storage_after_bytes),
        ("Total Output Size", size_bytes),
    ]:
        yield label, None if size is None else f"{size / 1e9:.3f} GB"
    yield (
        "Average File Size",
        None if files is None or size_bytes is None else f"{files and size_bytes / files / 1e6:.1f} MB",
    )
    yield ""
    yield "Storage-Hours", _shown(product(size_bytes, 1e-9, job.hours), "{:.3f} GB-hours")
    yield "  (Storage footprint x job duration)"


def _recommendations(job: Figures) -> Iterator[Line]:
    for name, unit, hours, count, held, used in [
        ("CPUs", "cores", "core-hours", job.advice["cpus"], job.cpu_cores, job.used_core_hours),
        ("GPUs", "GPUs", "GPU-hours", job.advice["gpus"], job.gpu_count, job.used_gpu_hours),
    ]:
        basis = f"allocated {_shown(product(job.hours, held), '{:.3f}')} {hours}; est. used {_shown(used, '{:.3f}')}"
        yield f"Recommended {name}", None if count is None else f"{count} {unit} ({basis})"
    margin = f"+ {job.run['headroom']:.0%}"
    gib, peak_gib = job.advised_memory_gib, product(job.run["peak_memory_mib"], 1 / 1024)
    vram_gib = product(job.advice["gpu_memory_mib"], 1 / 1024)
    yield "Recommended --mem", f"{gib}G (peak {peak_gib:.2f} GB {margin})" if gib else None
    yield "Recommended GPU VRAM", f">= {vram_gib:.2f} GB (peak GPU VRAM {margin})" if vram_gib else None

"""The CPU and memory of a process and all below it."""

import time
from contextlib import suppress

import psutil


class ProcessTree:
    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._members = {self._root}
        self._cpu_seconds, self._sampled_at = 0.0, time.monotonic()

    def sample(self) -> dict[str, object]:
        """CPU use is the mean since the last sample, and includes children that have come and gone."""
        with suppress(psutil.Error):
            self._members.update(self._root.children(recursive=True))
        cpu_seconds, memory_bytes, threads = 0.0, 0, 0
        # An orphan stays a member for as long as it runs.
        self._members = {process for process in self._members if process.is_running()}
        for process in self._members:
            with suppress(psutil.Error), process.oneshot():
                cpu_seconds += sum(process.cpu_times()[:4])
                memory_bytes += process.memory_info().rss
                threads += process.num_threads()
        now, node = time.monotonic(), psutil.virtual_memory()
        used_seconds, seconds = cpu_seconds - self._cpu_seconds, now - self._sampled_at
        self._cpu_seconds, self._sampled_at = cpu_seconds, now
        return {
            # CPU time comes in hundredths of a second, and an orphan's is lost when it ends.
            "process_cpu_percent": f"{100 * abs(used_seconds) / seconds:.1f}"
            if used_seconds > -1e-6 and seconds > 0.05
            else None,
            "process_memory_mb": f"{memory_bytes / 2**20:.1f}" if memory_bytes else None,
            "process_threads": threads,
            "system_memory_used_mb": f"{node.used / 2**20:.1f}",
            "system_memory_available_mb": f"{node.available / 2**20:.1f}",
            "system_memory_percent": node.percent,
        }

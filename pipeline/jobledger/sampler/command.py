"""Runs a command as if nothing stood between it and its caller."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

_PASSED_ON = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2),
    *(signal.SIGALRM, signal.SIGCONT, signal.SIGURG, signal.SIGXCPU),
)


class Command:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._early_signals: list[int] = []
        self._process: subprocess.Popen[bytes] | None = None
        # One that the caller ignores stays ignored, for the command too.
        for number in _PASSED_ON:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._pass_on)
        # MPI launchers talk to their tasks over open descriptors.
        self._process = self.process = subprocess.Popen(arguments, close_fds=False)
        for early in self._early_signals:
            self.process.send_signal(early)

    def _pass_on(self, number: int, frame: object) -> None:
        if self._process is None:
            self._early_signals.append(number)
        elif self._process.returncode is None and not (
            number in (signal.SIGINT, signal.SIGQUIT) and _is_in_foreground()
        ):
            os.kill(self._process.pid, number)

    def wait_for_end(self) -> None:
        """Leaves the process unreaped where the system can, so that a last sample still finds its CPU time."""
        if hasattr(os, "waitid"):
            os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
        else:
            self.process.wait()

    def exit_status(self) -> int:
        """As a shell gives it."""
        status = self.process.wait()
        return 128 - status if status < 0 else status


def _is_in_foreground() -> bool:
    """The terminal has then sent Ctrl-C to the command itself."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False

"""Errors whose message is written for the user."""


class JobledgerError(Exception):
    """A failure. The message names the file, the place and the cause."""


class WrongCallError(JobledgerError):
    """The flags or the settings are wrong."""


class UnreadableFileError(JobledgerError):
    """Nothing can be read from one source file. The message is the cause; the caller knows the path."""


def cause_of(error: BaseException) -> str:
    """The gist of a library's error, on one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().split("\n")[0] or type(error).__name__

"""The errors that the command line reports in one line, without a traceback."""

import re


class InputError(ValueError):
    """Bad input, or no way to do the job. The message names the cause and the remedy."""

    @classmethod
    def from_write_error(cls, path: object, error: Exception) -> "InputError":
        """Return the error for `path`, which could not be written because of `error`."""
        return cls(
            f"Cannot write to {path}: {describe_cause(error)}. "
            "Free some disk space, or choose another path."
        )


class DivergedError(InputError):
    """The loss stopped being a finite number under the given settings."""


def describe_cause(error: BaseException) -> str:
    """Return the operating system's reason for `error`, or else the first line of its message."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = getattr(error, "message", None) or str(error) or type(error).__name__
    # TensorFlow appends the reason to a file name.
    reason = re.search(r"; ([A-Z][a-z/ ]+)$", text, re.MULTILINE)
    return reason[1] if reason else text.strip().splitlines()[0].rstrip(".")

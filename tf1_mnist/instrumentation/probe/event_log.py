"""Appends events to the trace file, one JSON object a line. Needs only the standard library."""

import atexit
import json
import os
import sys
import time
import traceback

from . import locations

SETTINGS_VARIABLE = "TF1_MNIST_CHECK"
TRACE_FILE = "trace.jsonl"
STOPPED_FILE = "stopped"
_KILL_TIMEOUT_SECONDS = 10


class EventLog(object):
    """The trace of this process. It records the exception that ends the program, if any.

    Attributes:
        settings: The parent's settings for this run, among them `output_directory`.
    """

    def __init__(self):
        with open(os.environ.pop(SETTINGS_VARIABLE)) as file:
            self.settings = json.load(file)
        self._process_id = os.getpid()
        atexit.register(self._write_fatal_error)

    def get_path(self, file_name):
        """Return the path of `file_name` in the output directory."""
        return os.path.join(self.settings["output_directory"], file_name)

    def write_event(self, **event):
        """Append one event. The keyword is its type, and the value is a dict of its fields."""
        with open(self.get_path(TRACE_FILE), "a") as trace_file:
            trace_file.write(json.dumps(event) + "\n")

    def stop(self):
        """Ask the parent to kill the program's process tree, and block until it does."""
        sys.stdout.flush()
        open(self.get_path(STOPPED_FILE), "w").close()
        time.sleep(_KILL_TIMEOUT_SECONDS)
        os._exit(0)

    def _write_fatal_error(self):
        error = getattr(sys, "last_value", None)
        if error is not None and os.getpid() == self._process_id:
            self.write_event(error=describe_error(error, sys.last_traceback))


def describe_error(error, error_traceback):
    """Return the event fields for an exception: its type, message and innermost user location."""
    frames = [tuple(frame)[:2] for frame in traceback.extract_tb(error_traceback)]
    message = "%s" % (error,)
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "<unknown>", error.lineno))
        message = error.msg
    user_frames = [frame for frame in frames if locations.is_user_file(frame[0])]
    return {
        "type": type(error).__name__,
        "message": message,
        "location": user_frames[-1] if user_frames else locations.get_user_location(),
    }

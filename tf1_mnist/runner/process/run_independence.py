"""Stops a run of `--repeat` that would resume from the checkpoint of an earlier run."""

import functools
import glob
import os
import sys
import time
from typing import Any

from tf1_mnist.runner.errors import log_warning
from tf1_mnist.runner.patching.patches import Patch, apply_patches
from tf1_mnist.runner.patching.wrappers import Function

_UNDECIDED_EXIT_STATUS = 2


def forbid_earlier_checkpoints(series_start_ns: int) -> None:
    """Exit when the program loads a TensorFlow checkpoint or HDF5 file that an earlier run wrote.

    Args:
        series_start_ns: When the first run of the series started, as from `time.time_ns`.
    """
    earlier_runs_ns = range(series_start_ns, time.time_ns())

    def check_file(location: object) -> None:
        if not isinstance(location, str | bytes | os.PathLike):
            return
        path = os.fsdecode(location)
        for file in filter(os.path.isfile, glob.glob(glob.escape(path) + ".index") or [path]):
            if os.stat(file).st_mtime_ns in earlier_runs_ns:
                log_warning(
                    f"the notebook loads {path}, which an earlier run of --repeat wrote, so the "
                    "runs are not independent. Make it start from new weights, or omit --repeat."
                )
                sys.stderr.flush()
                # An exception would be swallowed by `try: restore ... except: initialize`.
                os._exit(_UNDECIDED_EXIT_STATUS)

    def restore_checkpoint(
        original: Function, saver: object, sess: object, save_path: object
    ) -> Any:
        check_file(save_path)
        return original(saver, sess, save_path)

    def create_reader(original: Function, prefix: bytes) -> Any:
        check_file(prefix)
        return original(prefix)

    def open_hdf5(original: Function, name: object, mode: str, *args: Any, **kwargs: Any) -> Any:
        if mode != "w":
            check_file(name)
        return original(name, mode, *args, **kwargs)

    apply_patches(
        [
            Patch.wrap_calls("tensorflow.python.training.saver:Saver.restore", restore_checkpoint),
            # A class, whose attributes `Patch.wrap_calls` would copy to the wrapper.
            Patch(
                "tensorflow.python.training.py_checkpoint_reader:CheckpointReader",
                lambda original: functools.partial(create_reader, original),
            ),
            Patch.wrap_calls("h5py._hl.files:make_fid", open_hdf5),
        ]
    )

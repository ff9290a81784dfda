"""A file of named arrays with a JSON header, which every Python and NumPy on either side reads."""

import json
import os

import numpy as np


def write_array_file(path, header, arrays):
    """Write `header` and the dict `arrays` to `path`, which appears only once it is complete."""
    temporary_path = path + ".tmp"
    with open(temporary_path, "wb") as file:
        file.write((json.dumps({"header": header, "names": list(arrays)}) + "\n").encode())
        for array in arrays.values():
            np.save(file, array, allow_pickle=False)
    os.rename(temporary_path, path)


def read_array_file(path):
    """Return the header and the dict of arrays in `path`."""
    with open(path, "rb") as file:
        index = json.loads(file.readline().decode())
        return index["header"], {name: np.load(file, allow_pickle=False) for name in index["names"]}

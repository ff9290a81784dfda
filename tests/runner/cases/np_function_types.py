# Answer recorded on NumPy 1.18.5: the types and values that functions and comparisons give.
import zlib

import numpy as np
from numpy import maximum as larger

np.seterr(all="ignore")
scalars = [3, -1, 300, 0.1, 0.7, np.uint8(200), np.int64(7), np.float32(0.1), np.float64(0.1)]
arrays = [np.array([0.1, 0.7, 200]).astype(kind) for kind in "bool uint8 int32 float32 float64".split()]
mask = np.array([True, False, True])
functions = {
    "add": lambda a, b: np.add(a, b),
    "multiply": lambda a, b: np.multiply(a, b),
    "divide": lambda a, b: np.divide(a, b),
    "maximum": lambda a, b: larger(a, b),
    "greater": lambda a, b: np.greater(a, b),
    "dot": lambda a, b: np.dot(a, b),
    "where": lambda a, b: np.where(mask, a, b),
    "clip": lambda a, b: np.clip(a, b, 1000),
    "clip above": lambda a, b: np.clip(a, 0, b),
    "clip method": lambda a, b: np.asarray(a).clip(b, 1000),
    "sum": lambda a, b: sum([a, b, 1], 0.5),
    "sum between": lambda a, b: sum([1, a, b, 1]),
    "<": lambda a, b: a < b,
    "==": lambda a, b: a == b,
}
for name, function in functions.items():
    for left in scalars + arrays:
        results = [np.asarray(function(left, right)) for right in scalars + arrays]
        digits = " ".join("%.5g" % value for result in results for value in result.ravel().tolist())
        print("text", name, "".join(result.dtype.char for result in results), zlib.crc32(digits.encode()))

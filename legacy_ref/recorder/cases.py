"""Run the programs in tests/runner/cases, and compare their output with the `.expected` files."""

import math
import re
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path

from recorder.subjects import LEGACY_REF
from tf1_mnist.instrumentation import tf1_environments

CASES_DIRECTORY = LEGACY_REF.parent / "tests" / "runner" / "cases"
CASE_RELATIVE_TOLERANCE = 1e-4
"""Allows for float32 sums that other kernels and processors round differently."""
CASE_ABSOLUTE_TOLERANCE = 1e-12
"""Applies where the expected value is zero."""

# With several threads, Keras 2.2.4's Adam reads its step counter before or after the increment.
_SERIAL_EXECUTION = {"TF_NUM_INTEROP_THREADS": "1"}
# The first pattern that the `# Answer` comment matches selects the environment.
_ENVIRONMENT_PATTERNS = {
    r"TensorFlow 0\.12": "0.12.1",
    r"TensorFlow 1\.0\..*Python 3": "1.0.1-py3",
    r"TensorFlow 1\.0\.": "1.0.1",
    r"TensorFlow 1\.12": "1.12.0",
    r"Python 2\.7(?!.*NumPy 1\.11)": "1.15-py2",
    r"TensorFlow 1\.15| on NumPy 1\.18": "1.15.5",
}


def list_cases(names: Collection[str] = ()) -> list[Path]:
    """Return the sorted paths of the named case programs, or of all if `names` is empty."""
    return sorted(path for path in CASES_DIRECTORY.glob("*.py") if not names or path.stem in names)


def read_directive(case: Path, label: str) -> list[str]:
    """Return the words of the case's `# LABEL:` comment, or an empty list if it has none."""
    match = re.search(f"^# {label}: (.*)", case.read_text(encoding="utf-8"), re.MULTILINE)
    return match[1].split() if match else []


def find_environment_name(case: Path) -> str | None:
    """Return the key in `ENVIRONMENT_SPECS` for a case, or None if no spec has its libraries."""
    comment = "".join(re.findall(r"^# Answer.*", case.read_text(encoding="utf-8"), re.MULTILINE))
    for pattern, environment_name in _ENVIRONMENT_PATTERNS.items():
        if re.search(pattern, comment):
            return environment_name
    return None


def extract_result_lines(output: str) -> list[str]:
    """Return the lines of a program's standard output that start with `value` or `text`."""
    return re.findall(r"^(?:value|text)\b.*", output, re.MULTILINE)


def read_expected_lines(case: Path) -> list[str]:
    """Return the lines of the case's `.expected` file."""
    return case.with_suffix(".expected").read_text(encoding="utf-8").splitlines()


def find_mismatches(expected_lines: list[str], actual_lines: list[str]) -> list[str]:
    """Compare `text` lines exactly, and the numbers in `value` lines within the tolerances.

    Args:
        expected_lines: The recorded result lines.
        actual_lines: The result lines of a new run.

    Returns:
        A description of each line that differs, is missing or is unexpected.
    """
    pairs = enumerate(zip_longest(expected_lines, actual_lines), start=1)
    return [
        f"line {line_number}: expected {expected!r}, received {actual!r}"
        for line_number, (expected, actual) in pairs
        if expected is None or actual is None or not _is_matching_line(expected, actual)
    ]


def run_case(case: Path, environment_name: str) -> list[str]:
    """Run a case on real TensorFlow 1, and return its result lines."""
    environment = tf1_environments.build_environment(environment_name)
    arguments: list[str | Path] = [case, *read_directive(case, "Arguments")]
    if "keras.datasets" in case.read_text(encoding="utf-8"):
        # Keras ignores MNIST_data, and would download the dataset.
        arguments.insert(0, LEGACY_REF / "probes" / "local_mnist.py")
    return extract_result_lines(environment.run_python(*arguments, variables=_SERIAL_EXECUTION))


def record_case(case: Path, environment_name: str) -> bool:
    """Run a case and write its `.expected` file; return whether the file's text changed."""
    text = "".join(f"{line}\n" for line in run_case(case, environment_name))
    path = case.with_suffix(".expected")
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return False
    path.write_text(text, encoding="utf-8")
    return True


def _is_matching_line(expected: str, actual: str) -> bool:
    if not (expected.startswith("value") and actual.startswith("value")):
        return actual == expected
    try:
        word_pairs = zip(expected.split()[1:], actual.split()[1:], strict=True)
        return all(_is_close(float(left), float(right)) for left, right in word_pairs)
    except ValueError:  # The counts differ, or a word is not a number.
        return False


def _is_close(expected: float, actual: float) -> bool:
    if math.isinf(expected):
        return actual == expected
    tolerance = max(CASE_RELATIVE_TOLERANCE * abs(expected), CASE_ABSOLUTE_TOLERANCE)
    return abs(actual - expected) <= tolerance

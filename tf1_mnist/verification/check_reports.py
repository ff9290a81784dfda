"""Formats the results of `check` as text, JSON and JUnit XML."""

import collections
import dataclasses
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tf1_mnist.files import contains_marker
from tf1_mnist.verification.checks import Check

FORMAT = 1
_SUITE_NAME = "tf1-mnist check"
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def format_result(result: Check) -> str:
    """Return one program's line, without its name."""
    text = f"{result.outcome}: {result.detail}"
    comparison = result.comparison
    if not comparison:
        return text
    if comparison.verdict != "does not run on TF1":
        return f"{text} | against TF1: {comparison.verdict}: {comparison.detail}"
    suffix = " either" if result.failure else ""
    return f"{text} | {comparison.verdict}{suffix}: {comparison.detail}"


def format_summary(results: Sequence[Check]) -> str:
    """Return the counts of the outcomes, and a warning for programs that were stopped early."""
    counts = collections.Counter[str](result.outcome for result in results)
    counts.update(result.comparison.verdict for result in results if result.comparison)
    listed_counts = ", ".join(f"{name}: {count}" for name, count in counts.items())
    summary = (
        f"{sum(result.passed for result in results)} of {len(results)} passed ({listed_counts})"
    )
    stopped_count = sum(result.passed and not result.reached_end for result in results)
    if stopped_count:
        programs = "1 program" if stopped_count == 1 else f"{stopped_count} programs"
        summary += (
            f"\nThe last lines of {programs} (evaluation, plots, saving) were not run. "
            "Add --to-end to run them."
        )
    return summary


def create_json_document(results: Sequence[Check]) -> dict[str, Any]:
    """Return the document that `check --json` prints."""
    programs = [
        dataclasses.asdict(result)
        | {
            "losses": [loss if math.isfinite(loss) else None for loss in result.losses],
            "passed": result.passed,
        }
        for result in results
    ]
    passed = all(result.passed for result in results)
    return {"format": FORMAT, "passed": passed, "programs": programs}


def format_junit(results: Sequence[Check]) -> str:
    """Return the JUnit XML report, in which every program that did not pass is a failure."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=_SUITE_NAME,
        tests=str(len(results)),
        failures=str(sum(not result.passed for result in results)),
        errors="0",
        skipped="0",
        time=f"{sum(result.seconds for result in results):.1f}",
    )
    for result in results:
        name = _INVALID_XML_CHARACTER.sub("?", result.program)
        text = _INVALID_XML_CHARACTER.sub("?", format_result(result))
        case = ElementTree.SubElement(
            suite, "testcase", classname="check", name=name, time=f"{result.seconds:.1f}"
        )
        if not result.passed:
            ElementTree.SubElement(case, "failure", message=text)
        ElementTree.SubElement(case, "system-out").text = text
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def is_junit_report(path: Path) -> bool:
    """Return whether `path` is an empty file, or a report that `check` wrote."""
    marker = f'<testsuite name="{_SUITE_NAME}"'.encode()
    return not path.stat().st_size or contains_marker(path, marker, max_bytes=100)

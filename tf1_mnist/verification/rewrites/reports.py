"""Formats the result of `verify` as text and as JSON."""

import dataclasses
from typing import Any

from tf1_mnist.verification.rewrites.results import Difference, Verification

FORMAT = 1


def format_verification(result: Verification) -> str:
    """Return the verdict, each difference, and what was and was not compared."""
    paragraphs = [result.verdict, *map(_format_difference, result.differences)]
    for heading, items in (
        ("Undecided", result.undecided),
        ("Agrees", result.compared),
        ("Not compared", result.not_compared),
    ):
        if items:
            paragraphs.append("\n".join([f"{heading}:", *(f"  - {item}" for item in items)]))
    return "\n\n".join(paragraphs)


def create_json_document(result: Verification) -> dict[str, Any]:
    """Return the document that `verify --json` prints."""
    return {"format": FORMAT, "verdict": result.verdict, **dataclasses.asdict(result)}


def _format_difference(difference: Difference) -> str:
    heading = difference.aspect.capitalize()
    if difference.step:
        heading += f", step {difference.step}"
    lines = [f"{heading}: {difference.detail}"]
    for label, text in (
        ("original", difference.original_location),
        ("rewrite", difference.rewrite_location),
        ("likely cause", difference.cause),
    ):
        if text:
            lines.append(f"  {label}: {text}")
    return "\n".join(lines)

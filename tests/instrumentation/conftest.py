import pytest


@pytest.fixture(autouse=True)
def no_subprocess_coverage(monkeypatch):
    """Stop coverage.py in child processes, where isolation would deny its data file."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)

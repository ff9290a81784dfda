"""Programs whose output was recorded on real TensorFlow 1. See cases/README.md."""

import re

import pytest
from recorder import cases
from support import run_cli


@pytest.mark.parametrize("case", cases.list_cases(), ids=lambda case: case.stem)
def test_case_output_matches_recorded_output(case, tmp_path):
    options = cases.read_directive(case, "Options")
    arguments = cases.read_directive(case, "Arguments")
    result = run_cli("run", *options, case, *arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    actual_lines = cases.extract_result_lines(result.stdout)
    assert cases.find_mismatches(cases.read_expected_lines(case), actual_lines) == []
    if not cases.read_directive(case, "Also"):
        assert result.stdout.splitlines() == actual_lines
        assert not re.sub(r"(?m)^tf1-mnist: .*\n", "", result.stderr)
        assert not list(tmp_path.iterdir())

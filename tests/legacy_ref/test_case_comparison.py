import configparser

import compare
import pytest
import record
from click.testing import CliRunner
from recorder import cases
from support import ROOT

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation import tf1_environments

pytestmark = pytest.mark.unit

EXPECTED_TEXT = "value 1.0 2.0\ntext done\n"


@pytest.fixture
def stub_outputs(tmp_path, monkeypatch):
    """Create two cases, and return the output (or exception) that each gives when it runs."""
    outputs = {"first": EXPECTED_TEXT, "second": EXPECTED_TEXT}
    for name in outputs:
        (tmp_path / f"{name}.py").write_text("# Answer recorded on TensorFlow 1.15.5.\n")
        (tmp_path / f"{name}.expected").write_text(EXPECTED_TEXT)

    class StubEnvironment:
        def run_python(self, case, variables):
            if isinstance(outputs[case.stem], Exception):
                raise outputs[case.stem]
            return outputs[case.stem]

    monkeypatch.setattr(cases, "CASES_DIRECTORY", tmp_path)
    monkeypatch.setattr(tf1_environments, "build_environment", lambda name: StubEnvironment())
    return outputs


@pytest.mark.parametrize(
    ("expected", "actual", "is_match"),
    [
        ("value 100 0", "value 100.009 1e-13", True),
        ("value 100", "value 100.011", False),
        ("value 0", "value 1e-11", False),
        ("value 1", "value nan", False),
        ("value inf", "value inf", True),
        ("value inf", "value 1", False),
        ("value 1 2", "value 1", False),
        ("value 1", "value 1 2", False),
        ("value 1", "value one", False),
        ("value 1", "text 1", False),
        ("text 1.0", "text 1.0", True),
        ("text 1.0", "text 1.00", False),
        ("text a\ntext b", "text a", False),
        ("text a", "text a\ntext b", False),
    ],
)
def test_values_match_within_tolerance_and_text_exactly(expected, actual, is_match):
    mismatches = cases.find_mismatches(expected.splitlines(), actual.splitlines())
    assert len(mismatches) == (0 if is_match else 1)


@pytest.mark.parametrize(
    ("output", "exit_code"),
    [
        ("a log line\nvalue 1.00001 2.0\ntext done\n", 0),
        ("value 1.1 2.0\ntext done\n", 1),
        (InputError("No module named PIL"), 1),
    ],
)
def test_compare_runs_every_case_and_writes_no_file(output, exit_code, stub_outputs, tmp_path):
    stub_outputs["first"] = output
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = CliRunner().invoke(compare.main, ["--only", "cases"])
    assert result.exit_code == exit_code
    assert "second on 1.15.5: matches" in result.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == contents


def test_compare_fails_without_creating_a_missing_expected_file(stub_outputs, tmp_path):
    (tmp_path / "first.expected").unlink()
    result = CliRunner().invoke(compare.main, ["--only", "cases"])
    assert result.exit_code == 1
    assert "first on 1.15.5: FAILED" in result.output
    assert not (tmp_path / "first.expected").exists()


@pytest.mark.parametrize(
    ("comment", "environment_name"),
    [
        ("TensorFlow 1.0.1 (Python 3.6.15); 1.15.5 refuses it", "1.0.1-py3"),
        ("TensorFlow 1.0.1 with Pretty Tensor", "1.0.1"),
        ("Python 2.7, TensorFlow 0.12.1", "0.12.1"),
        ("Python 2.7.15 with NumPy 1.16.6", "1.15-py2"),
        ("Python 2.7.18 with NumPy 1.11.3", None),
    ],
)
def test_first_comment_selects_the_environment(comment, environment_name, tmp_path):
    case = tmp_path / "case.py"
    case.write_text(f"# Answer recorded on {comment}.\n")
    assert cases.find_environment_name(case) == environment_name
    assert environment_name in [*tf1_environments.ENVIRONMENT_SPECS, None]


def test_record_writes_the_result_lines(stub_outputs, tmp_path):
    stub_outputs["first"] = "a log line\nvalue 3\n"
    result = CliRunner().invoke(record.main, ["--only", "cases"])
    assert result.output == "first on 1.15.5: changed\nsecond on 1.15.5: unchanged\n"
    assert (tmp_path / "first.expected").read_text() == "value 3\n"


def test_only_the_record_environment_of_tox_runs_the_recorder():
    config = configparser.ConfigParser(interpolation=None)
    config.read(ROOT / "tox.ini")
    sections = [name for name in config if "record.py" in config[name].get("commands", "")]
    assert sections == ["testenv:record"]

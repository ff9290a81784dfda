"""Reports of version 0.1.0 are recognized as the package's own, and so can be replaced.

Its exported scripts, stored runs, conversions and migrations are tested beside their commands.
"""

import pytest

from tf1_mnist import InputError
from tf1_mnist.reproduction.report import prepare_report_directory
from tf1_mnist.verification.check_reports import is_junit_report

pytestmark = pytest.mark.unit

# The first bytes of each file, as 0.1.0 wrote them.
REPORTS = {
    "report.html": (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<link rel="icon" href="data:,">\n<title>tf1-mnist: report</title>\n'
    ),
    "report.json": '{"format": 1, "holds": true, "seeds": [0], ',
}
JUNIT_REPORT = '<testsuites><testsuite name="tf1-mnist check" tests="1" failures="0">'


@pytest.mark.parametrize("name", REPORTS)
def test_released_report_is_replaceable_only_with_overwrite(name, tmp_path):
    (tmp_path / name).write_text(REPORTS[name])
    with pytest.raises(InputError, match="--overwrite"):
        prepare_report_directory(tmp_path, overwrite=False)
    assert prepare_report_directory(tmp_path, overwrite=True) == tmp_path


def test_released_junit_report_is_recognized(tmp_path):
    (path := tmp_path / "junit.xml").write_text(JUNIT_REPORT)
    assert is_junit_report(path)

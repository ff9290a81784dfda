from pathlib import Path

import pytest

from tf1_mnist import runner

HEADER = "from scipy.special import (expit,\n    sph_gone as gone)\nimport numpy.dual\n"


def test_unused_import_of_a_removed_name_is_skipped_with_a_warning(run_script):
    result = run_script(f"{HEADER}# gone(1)\nprint(expit(0))")
    assert (result.exit_status, result.stdout) == (0, "0.5\n")
    assert [line.split()[3] for line in result.stderr.splitlines()] == [
        "scipy.special.sph_gone,",
        "numpy.dual,",
    ]


@pytest.mark.parametrize(
    "source",
    [
        f"{HEADER}print('trained')\ngone()",
        f"{HEADER}print('trained')\neval('gone()')",
        "import my_patches\nprint('trained')",
        "from header import *\nprint('trained')\ngone()",
    ],
)
def test_failing_import_that_may_be_used_stops_the_program(run_script, source):
    Path("header.py").write_text(HEADER)
    result = run_script(source)
    assert (result.exit_status, result.stdout) == (1, "")


def test_import_inside_try_still_raises(run_script):
    result = run_script("try:\n    import numpy.dual\nexcept ImportError:\n    print('absent')")
    assert result.stdout == "absent\n"


@pytest.mark.parametrize("last_cell, expected", [("1", "trained\n1\n"), ("%time gone()", "")])
def test_names_used_in_later_cells_count_as_used(write_notebook, last_cell, expected):
    path = write_notebook(HEADER, "print('trained')", last_cell)
    assert runner.run(path, capture=True).stdout == expected

import importlib

import pytest
from click.testing import CliRunner
from support import ROOT


@pytest.mark.parametrize("module_name", ["survey", "migration_survey"])
def test_survey_of_no_programs_succeeds_and_writes_nothing(module_name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    arguments = [str(tmp_path / "checkouts"), str(tmp_path / "results"), "--only", "^$"]
    main = importlib.import_module(module_name).main
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    assert not list(tmp_path.iterdir())

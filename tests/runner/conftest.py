import textwrap

import nbformat
import pytest

from tf1_mnist import runner


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def run_script(tmp_path):
    def write_and_run(source, *args, **options):
        (tmp_path / "tutorial.py").write_text(textwrap.dedent(source).lstrip(), encoding="utf-8")
        return runner.run("tutorial.py", args, capture=True, **options)

    return write_and_run


@pytest.fixture
def write_notebook(tmp_path):
    """A function that writes a notebook from cells, or from the sources of executed cells."""

    def write_cells(*cells, **metadata):
        cells = [
            nbformat.v4.new_code_cell(cell, execution_count=1) if isinstance(cell, str) else cell
            for cell in cells
        ]
        path = tmp_path / "lessons" / "lesson.ipynb"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            nbformat.v4.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata)),
            encoding="utf-8",
        )
        return path

    return write_cells

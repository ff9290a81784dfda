import nbclient
import nbformat
from support import ROOT


def test_the_tour_runs_quietly_and_shows_tables_and_plots(keras, tmp_path):
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})
    ]
    assert [("<table" in page, "<img" in page) for page in pages] == [(True, True)] * 2
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert "Equal through step 50" in printed
    assert "mean pixel: 0.1325" in printed
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []

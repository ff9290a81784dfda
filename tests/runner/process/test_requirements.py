import functools
import http.server
import threading
from pathlib import Path

import pytest

from tf1_mnist.errors import InputError
from tf1_mnist.runner.process.requirements import RequirementFilter, get_project_name

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    "requirement, project",
    [
        ("Keras>=2.0,<2.3", "keras"),
        ("tensorflow[and-cuda] ; python_version > '3'", "tensorflow"),
        ("keras @ https://example.org/a.zip", "keras"),
        ("git+https://example.org/team/keras.git@2.2.4", "keras"),
        ("git+https://example.org/a.git#egg=tf_slim", "tf-slim"),
        ("https://example.org/tensorflow_gpu-1.4.0-cp27-none-any.whl", "tensorflow-gpu"),
        ("tensorflow-0.12.1-py2-none-any.whl", "tensorflow"),
        ("tf-nightly-2.0-preview", "tf-nightly-2-0-preview"),
        ("keras-vis", "keras-vis"),
    ],
)
def test_project_name_is_parsed_from_a_requirement(requirement, project):
    assert get_project_name(requirement) == project


def read_filtered_file(location):
    """Return the lines that pip would read for `-r location`, with included files inlined."""
    Path("workspace").mkdir()
    requirement_filter = RequirementFilter({"tensorflow"}, Path("workspace").resolve())
    lines = [" ".join(requirement_filter.filter_arguments(["-r", location]))]
    for line in lines:
        if line.startswith(("-r ", "-c ")):
            contents = Path(line[3:]).read_text(encoding="utf-8").splitlines()
            lines += [f"constraint {text}" if line[1] == "c" else text for text in contents]
    return [line for line in lines if not line.startswith(("-r ", "-c "))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_file_is_decoded_by_its_byte_order_mark(encoding):
    Path("a.txt").write_bytes("\ufefftensorflow==1.15\r\ntqdm \\\r\n>=4\r\n".encode(encoding))
    assert read_filtered_file("a.txt") == ["tqdm  >=4"]


def test_locations_are_relative_to_the_file_that_names_them():
    Path("course/wheels").mkdir(parents=True)
    Path("course/a.txt").write_text("-c pins.txt\n-f wheels\ntqdm")
    Path("course/pins.txt").write_text("tensorflow==1.15\ntqdm<5")
    find_links = f"--find-links {Path('course/wheels').resolve().as_posix()}"
    assert read_filtered_file("course/a.txt") == [find_links, "tqdm", "constraint tqdm<5"]


def test_url_is_downloaded_and_filtered_with_its_includes(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("a.txt").write_text("tensorflow\n-r b.txt\ntqdm")
    Path("b.txt").write_text("tensorflow==1.15\nsix")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            lines = read_filtered_file(f"http://127.0.0.1:{server.server_port}/a.txt")
        finally:
            server.shutdown()
    assert lines == ["tqdm", "six"]


@pytest.mark.parametrize("line, message", [("-r a.txt", "includes itself"), ("-c b.txt", "b.txt")])
def test_cyclic_or_missing_file_is_rejected(line, message):
    Path("a.txt").write_text(line)
    with pytest.raises(InputError, match=message):
        read_filtered_file("a.txt")

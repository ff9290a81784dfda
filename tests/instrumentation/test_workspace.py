import os

import pytest

from tf1_mnist.instrumentation.workspace import copy_program

pytestmark = pytest.mark.unit

LARGE_FILE_SIZE = 101 * 10**6


@pytest.fixture
def create_course(tmp_path):
    """Takes each file's text, or its size."""

    def create_files(files):
        for name, content in files.items():
            path = tmp_path / "course" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w") as file:
                file.truncate(content) if isinstance(content, int) else file.write(content)
        return tmp_path / "course"

    return create_files


def list_copied_files(course, program, destination):
    copy = copy_program(course / program, destination)
    root = destination / course.relative_to(course.anchor)
    assert copy.program == root / program
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def test_data_in_a_parent_directory_is_copied_if_a_module_names_it(create_course, tmp_path):
    expected = {"week1/go.py": "import paths", "week1/paths.py": "D = '../data'"}
    expected["data/a/x.csv"] = "1"
    course = create_course(expected | {"week2/other.py": "", "videos/intro.mp4": "1"})
    assert list_copied_files(course, "week1/go.py", tmp_path / "copy") == set(expected)


def test_imported_package_is_copied(create_course, tmp_path):
    expected = {"lab/__init__.py": "", "lab/runs/go.py": "from lab.nets import cnn"}
    expected["lab/nets/cnn.py"] = ""
    course = create_course(expected | {"notes.txt": "1"})
    assert list_copied_files(course, "lab/runs/go.py", tmp_path / "copy") == set(expected)


def test_string_without_a_parent_reference_copies_nothing_from_above(create_course, tmp_path):
    course = create_course({"week1/go.py": "print('test')", "test/x": "1"})
    assert list_copied_files(course, "week1/go.py", tmp_path / "copy") == {"week1/go.py"}


def test_large_file_is_copied_only_if_the_code_names_it(create_course, tmp_path):
    large_files = dict.fromkeys(["big.npz", "film.mp4"], LARGE_FILE_SIZE)
    course = create_course({"go.py": "open('big.npz')", "a.txt": "1"} | large_files)
    assert list_copied_files(course, "go.py", tmp_path / "copy") == {"go.py", "big.npz", "a.txt"}
    assert not copy_program(course / "go.py", tmp_path / "again").is_complete


def test_symlinks_are_copied_as_files(create_course, tmp_path):
    course = create_course({"go.py": "pass", "model.h5": "trained"})
    (course / "latest.h5").symlink_to(course / "model.h5")
    (course / "loop").symlink_to(course)
    (course / "broken").symlink_to(course / "gone")
    copy = copy_program(course / "go.py", tmp_path / "copy")
    copy.program.with_name("latest.h5").write_text("overwritten")
    assert (course / "model.h5").read_text() == "trained"
    assert copy.is_complete


def test_executable_script_stays_executable(create_course, tmp_path):
    course = create_course({"go.py": "pass", "download.sh": "exit 0"})
    (course / "download.sh").chmod(0o755)
    copy = copy_program(course / "go.py", tmp_path / "copy")
    assert os.access(copy.program.with_name("download.sh"), os.X_OK)

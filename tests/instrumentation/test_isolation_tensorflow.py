"""`InstrumentedRun` on programs whose native code writes outside their directory."""

import sys
import tempfile

import nbformat
import pytest

from tf1_mnist.errors import InputError
from tf1_mnist.instrumentation.instrumented_run import InstrumentedRun
from tf1_mnist.instrumentation.isolation.execution import LOG_FILE
from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism
from tf1_mnist.runner.libraries import fetching

MODEL = """\
from __future__ import print_function
import os, shutil, sys
TARGET = sys.argv[1]
shutil.rmtree(TARGET + "/stale")
open("../notes.txt", "w").write("overwritten")
import h5py
import numpy as np
import tensorflow as tf
x = tf.placeholder(tf.float32, [None])
w = tf.Variable(4.0, name="w")
loss = tf.reduce_mean(tf.square(w - x))
train = tf.train.GradientDescentOptimizer(0.25).minimize(loss)
session = tf.InteractiveSession()
session.run(tf.global_variables_initializer())
"""
NATIVE_WRITERS = """\
def read_text(name):
    with open(TARGET + name) as file:
        return file.read()

saver = tf.train.Saver()
train.run({x: [0]})
saver.save(session, TARGET + "/net")
for path in (TARGET + "/net", tf.train.latest_checkpoint(TARGET)):
    saver.restore(session, save_path=path)
    train.run({x: [0]})
assert tf.train.NewCheckpointReader(TARGET + "/net").get_tensor("w") == 2
with tf.Graph().as_default():
    tf.train.import_meta_graph(TARGET + "/net.meta")
saver.save(session, TARGET + "/logs/")
saver.restore(session, TARGET + "/logs/")
tf.train.Checkpoint(w=w).write(TARGET + "/object", session)
assert tf.train.list_variables(TARGET + "/object")

assert tf.gfile.Exists(TARGET + "/logs/events")
tf.gfile.DeleteRecursively(TARGET + "/logs")
assert not tf.gfile.Exists(TARGET + "/logs") and not tf.gfile.Glob(TARGET + "/logs/*")
tf.gfile.MakeDirs(TARGET + "/logs")
tf.summary.FileWriter(TARGET + "/logs", session.graph).close()
(events_path,) = tf.gfile.Glob(TARGET + "/logs/*")
assert list(tf.train.summary_iterator(events_path))
os.symlink(TARGET + "/linked", TARGET + "/logs/link")
tf.gfile.DeleteRecursively(TARGET + "/logs")

with tf.gfile.GFile("file://" + TARGET + "/a.txt", "a") as file:
    file.write("+")
tf.gfile.Copy(TARGET + "/a.txt", TARGET + "/b.txt", overwrite=True)
tf.gfile.Rename(TARGET + "/b.txt", TARGET + "/c.txt", overwrite=True)
tf.gfile.Remove(TARGET + "/a.txt")
assert tf.gfile.GFile(TARGET + "/c.txt").read() == "trained+"
assert tf.gfile.Glob(TARGET + "/*.txt") == [TARGET + "/c.txt"]
assert {"c.txt", "checkpoint", "linked"} < set(tf.gfile.ListDirectory(TARGET))

session.run(tf.write_file(TARGET + "/c.txt", "constant"))
assert session.run(tf.read_file(TARGET + "/c.txt")) == b"constant"
name = tf.placeholder(tf.string, [])
session.run(tf.write_file(tf.string_join([TARGET, name], "/"), "computed"), {name: "c.txt"})
assert session.run(tf.read_file(name), {name: TARGET + "/c.txt"}) == b"computed"
session.run(tf.print("printed", output_stream="file://" + TARGET + "/c.txt"))
assert "printed" in read_text("/c.txt")

with tf.io.TFRecordWriter(TARGET + "/records") as writer:
    writer.write(b"record")
dataset = tf.data.TFRecordDataset([TARGET + "/records"]).cache().cache(TARGET + "/cache")
assert session.run(dataset.batch(2).make_one_shot_iterator().get_next()) == [b"record"]

tf.saved_model.simple_save(session, TARGET + "/export", {"x": x}, {"loss": loss})
with tf.Session(graph=tf.Graph()) as other_session:
    tf.saved_model.loader.load(other_session, ["serve"], TARGET + "/export")

np.save(TARGET + "/array.npy", [1.0])
np.load(TARGET + "/array.npy", mmap_mode="r+")[0] = 2
assert np.load(TARGET + "/array.npy") == [2]
with h5py.File(TARGET + "/model.h5", "w") as file:
    file["a"] = [1]
assert list(h5py.File(TARGET + "/model.h5", "r")) == ["a"]

def model_fn(features, mode):
    loss = tf.square(tf.Variable(5.0, name="w") - features)
    train = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

estimator = tf.estimator.Estimator(model_fn, TARGET + "/linked")
estimator.train(lambda: tf.constant(0.0), steps=1)
assert estimator.evaluate(lambda: tf.constant(0.0), steps=1)["global_step"] == 1
os.chdir(TARGET)
saver.save(session, "./relative")
saver.restore(session, "./relative")
os.chdir(os.path.dirname(sys.argv[0]))
tf.gfile.DeleteRecursively(TARGET)
"""
EAGER_WRITERS = """\
import sys
import tensorflow as tf
tf.enable_eager_execution()
TARGET = sys.argv[1]
tf.io.write_file(tf.strings.join([TARGET, "a.txt"], "/"), "eager")
assert tf.io.read_file(TARGET + "/a.txt").numpy() == b"eager"
checkpoint = tf.train.Checkpoint(w=tf.Variable(1.0))
checkpoint.write(TARGET + "/net")
checkpoint.w.assign(2.0)
checkpoint.restore(TARGET + "/net")
assert checkpoint.w.numpy() == 1
tf.contrib.summary.create_file_writer(TARGET + "/logs").close()
assert len(tf.gfile.ListDirectory(TARGET + "/logs")) == 2
tf.function(lambda name: tf.io.write_file(TARGET + name, ""))(tf.constant("/a.txt"))
"""
USER_FILES = "a.txt b.txt c.txt array.npy model.h5 net.index object.index records"
USER_FILES += " logs/events linked/data stale/data"
RUNTIMES = [
    pytest.param(None, id="current"),
    pytest.param(3, id="tf1-python3", marks=pytest.mark.real_tf1),
    pytest.param(2, id="tf1-python2", marks=pytest.mark.real_tf1),
]


def read_files(directory):
    return {path: path.is_dir() or path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def run_program(tmp_path, monkeypatch):
    """Runs a program on a directory of results, and asserts that no file changes or remains."""
    home = tmp_path / "home"
    for name in ["../notes.txt", *USER_FILES.split()]:
        (home / "results" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "results" / name).write_text("trained")
    (home / "lesson").mkdir()
    (home / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))

    def run_source(source, name="program.py", python=None, **options):
        (home / "lesson" / name).write_text(source)
        initial_files = read_files(home)
        arguments = [str(home / "results")]
        run = InstrumentedRun(home / "lesson" / name, 99, 600, args=arguments, **options)
        if python:
            trace = run.run_on_tf1(python, result_directory=tmp_path / "output")
        else:
            trace = run.run_on_current(result_directory=tmp_path / "output")
        print((tmp_path / "output" / LOG_FILE).read_text()[-4000:])
        assert read_files(home) == initial_files
        return trace

    return run_source


@pytest.mark.parametrize("python", RUNTIMES)
@pytest.mark.parametrize("mechanisms", [Mechanism.HOOKS, Mechanism.ALL], ids=["hooks", "all"])
def test_native_writes_are_redirected_and_visible_to_the_program(run_program, python, mechanisms):
    trace = run_program(MODEL + NATIVE_WRITERS, python=python, mechanisms=mechanisms)
    assert (trace.ending, trace.denial) == ("finished", None)
    assert trace.losses[:3] == [16, 4, 4]


@pytest.mark.parametrize("python", RUNTIMES[:2])
def test_eager_writes_are_redirected_and_a_computed_path_in_a_function_is_denied(
    run_program, python
):
    trace = run_program(EAGER_WRITERS, python=python, mechanisms=Mechanism.HOOKS)
    assert trace.denial.startswith("before it could run WriteFile on a computed path")


@pytest.mark.parametrize("python", RUNTIMES[:2])
def test_notebook_receives_arguments_and_its_commands_are_redirected(run_program, python):
    sources = [
        "import os, sys; TARGET = sys.argv[1]",
        "!rm -rf {TARGET}/logs",
        "os.mkdir(TARGET + '/logs')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    trace = run_program(
        nbformat.writes(notebook), "lesson.ipynb", python, mechanisms=Mechanism.HOOKS
    )
    assert (trace.ending, trace.denial) == ("finished", None)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reads XDG_CACHE_HOME.")
class TestLibraryCache:
    SOURCE = """\
import platformdirs
directory = platformdirs.user_cache_path("tf1-mnist") / "libraries/sample"
if not directory.is_dir():
    directory.mkdir(parents=True)
"""

    @pytest.fixture(autouse=True)
    def cache_directory(self, tmp_path, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        return tmp_path / "cache/tf1-mnist/libraries"

    def test_missing_library_is_fetched_outside_isolation(
        self, run_program, cache_directory, monkeypatch
    ):
        monkeypatch.setattr(
            fetching, "fetch_libraries", lambda: (cache_directory / "sample").mkdir(parents=True)
        )
        assert run_program(self.SOURCE).ending == "finished"

    def test_failed_fetch_is_the_cause_of_the_failure(self, run_program, monkeypatch):
        def fail_to_fetch():
            raise InputError("pip could not fetch sample.")

        monkeypatch.setattr(fetching, "fetch_libraries", fail_to_fetch)
        assert "pip could not fetch sample" in run_program(self.SOURCE).failure.cause

    def test_program_cannot_change_the_cache(self, run_program, cache_directory, monkeypatch):
        monkeypatch.setattr(fetching, "fetch_libraries", list)
        assert run_program(self.SOURCE).denial.startswith("before it could change ")
        assert not cache_directory.exists()

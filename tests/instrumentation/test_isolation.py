"""`run_isolated` on programs that use only the standard library, with each mechanism alone."""

import concurrent.futures
import os
import subprocess
import sys
import textwrap
import time
import zipfile

import psutil
import pytest

from tf1_mnist.instrumentation import tf1_environments
from tf1_mnist.instrumentation.isolation.execution import LOG_FILE, run_isolated
from tf1_mnist.instrumentation.isolation.mechanisms import Mechanism

PRELUDE = """\
import glob, io, mmap, multiprocessing, os, shutil, sqlite3, subprocess, sys, tempfile, time
TARGET = sys.argv[1]
MODEL, LOGS = TARGET + "/model.npy", TARGET + "/logs"

def read_text(path):
    with open(path) as file:
        return file.read()

def write_text(path, text, mode="w"):
    with open(path, mode) as file:
        file.write(text)

def raises_error(function, *args):
    try:
        function(*args)
    except (IOError, OSError):
        return True
"""
# Each statement changes `TARGET`, and then asserts that the program sees the change.
PYTHON_OPERATIONS = {
    "overwrite": "write_text(MODEL, 'new'); assert read_text(MODEL) == 'new'",
    "append": "write_text(MODEL, '+', 'a'); assert read_text(MODEL) == 'trained+'",
    "create": """
        write_text(LOGS + '/new', '')
        assert sorted(os.listdir(LOGS)) == ['events', 'new']
        assert sorted(glob.glob(LOGS + '/*')) == [LOGS + '/events', LOGS + '/new']
        assert raises_error(write_text, TARGET + '/absent/new', '')
        assert raises_error(os.open, MODEL, os.O_CREAT | os.O_EXCL)
    """,
    "remove": """
        os.remove(MODEL)
        assert os.listdir(TARGET) == ['logs'] and raises_error(os.remove, MODEL)
    """,
    "rmdir": """
        assert raises_error(os.rmdir, LOGS) and raises_error(os.remove, LOGS)
        os.unlink(LOGS + '/events'); os.rmdir(LOGS)
        assert not os.path.exists(LOGS)
    """,
    "rmtree": """
        assert raises_error(os.mkdir, LOGS)
        shutil.rmtree(LOGS); os.makedirs(LOGS + '/a/b')
        assert [entry[1:] for entry in os.walk(LOGS)] == [(['a'], []), (['b'], []), ([], [])]
    """,
    "rename": """
        os.rename(LOGS, 'moved'); shutil.move('moved/events', MODEL)
        assert not os.path.exists(LOGS) and read_text(MODEL) == 'logged'
    """,
    "metadata": """
        os.chmod(MODEL, 0o600); os.utime(MODEL, (1, 1)); os.chmod(LOGS + '/events', 0o600)
        assert os.path.getmtime(MODEL) == 1 and read_text(MODEL) == 'trained'
        assert os.access(TARGET, os.W_OK)
    """,
    "descriptor metadata": "os.fchmod(os.open(MODEL, os.O_RDONLY), 0o600)",
    "hard link": "os.link(MODEL, 'a'); write_text('a', 'new'); assert read_text(MODEL) == 'new'",
    "symlink": """
        os.symlink(TARGET, 'link'); write_text('link/model.npy', 'new')
        os.symlink(LOGS + '/events', TARGET + '/latest'); write_text(TARGET + '/latest', 'next')
        assert (read_text(MODEL), read_text(LOGS + '/events')) == ('new', 'next')
        assert read_text('link/model.npy') == 'new'
    """,
    "chdir": "os.chdir(TARGET); write_text('model.npy', 'new'); assert read_text(MODEL) == 'new'",
    "parent directories": "write_text('../' * 40 + MODEL, 'new'); assert read_text(MODEL) == 'new'",
    "mmap": """
        mapping = mmap.mmap(os.open(MODEL, os.O_RDWR), 0); mapping[:1] = b'T'; mapping.close()
        assert read_text(MODEL) == 'Trained'
    """,
    "sqlite": """
        sqlite3.connect(TARGET + '/runs.db').execute('create table runs (loss)')
        sqlite3.connect(TARGET + '/runs.db').execute('select loss from runs')
    """,
    "temporary file": """
        with tempfile.NamedTemporaryFile(dir=TARGET) as file:
            assert os.path.exists(file.name)
        assert not os.path.exists(file.name)
    """,
    "multiprocessing": """
        pool = multiprocessing.Pool(1); pool.map(os.remove, [MODEL]); pool.close(); pool.join()
        assert not os.path.exists(MODEL)
    """,
    "child Python": """
        code = 'import os, sys; os.remove(sys.argv[1])'
        subprocess.check_call([sys.executable, '-c', code, MODEL], env={})
        os.environ['PYTHONPATH'] = '.'
        subprocess.check_call([sys.executable, '-c', code, LOGS + '/events'])
        assert not os.path.exists(MODEL) and not os.listdir(LOGS)
    """,
    "file commands": """
        assert os.system('rm -rf ' + LOGS + '/*') == 0 and os.listdir(LOGS) == []
        subprocess.check_call(['rm', '-r', LOGS]); os.mkdir(LOGS)
        subprocess.check_call('mkdir -p %s/a/b' % LOGS, shell=True)
        subprocess.check_call(['mv', 'model.npy', 'logs/a'], cwd=TARGET)
        assert read_text(LOGS + '/a/model.npy') == 'trained' and not os.path.exists(MODEL)
        assert subprocess.check_output(['ls', TARGET]) == b'logs\\n'
    """,
    "command on a symlink": """
        os.mkdir('links'); os.symlink(LOGS, 'links/logs')
        subprocess.call(['rm', '-rf', 'logs/'], cwd='links')
        assert not os.path.exists(LOGS + '/events')
    """,
    "null device": "write_text(os.devnull, 'discarded')",
}
PYTHON3_OPERATIONS = {
    "pathlib": """
        from pathlib import Path
        Path(MODEL).unlink(); Path(LOGS, 'new').write_text('new')
        assert sorted(path.name for path in Path(TARGET).rglob('*')) == ['events', 'logs', 'new']
    """,
    "dir_fd": """
        os.unlink('model.npy', dir_fd=os.open(TARGET, os.O_RDONLY))
        assert not os.path.exists(MODEL)
    """,
    "truncate": "os.truncate(MODEL, 5); assert read_text(MODEL) == 'train'",
    "copytree": """
        shutil.copytree(LOGS, TARGET + '/backup'); os.replace(TARGET + '/backup/events', MODEL)
        assert read_text(MODEL) == 'logged'
    """,
    "import": """
        write_text(LOGS + '/generated.py', 'VALUE = 1'); sys.path.append(LOGS)
        import generated
    """,
}
# The hooks cannot redirect these.
UNHOOKED_OPERATIONS = {
    "shell script": "write_text('clean.sh', 'rm ' + MODEL); os.system('sh clean.sh')",
    "isolated Python": """
        subprocess.call([sys.executable, '-I', '-c', 'import os; os.remove(%r)' % MODEL])
    """,
    "raw file": "io.FileIO(MODEL, 'w')",
    "sqlite class": "sqlite3.Connection(TARGET + '/runs.db').execute('create table runs (loss)')",
    "posix module": "import posix; posix.rename(MODEL, 'model.npy')",
}


class Sandbox:
    """A user's directory of results, and a way to run programs that try to change it."""

    def __init__(self, root):
        self.root, self.target = root, root / "results"
        (self.target / "logs").mkdir(parents=True)
        (self.target / "model.npy").write_text("trained")
        (self.target / "logs/events").write_text("logged")
        self.output_directory = root / "output"
        self.output_directory.mkdir()
        self._initial_state = self._read_state()

    def _read_state(self):
        return {
            path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_dir() or path.read_bytes())
            for path in [self.target, *self.target.rglob("*")]
        }

    def is_intact(self):
        return self._read_state() == self._initial_state

    def run_code(self, code, python=sys.executable, variables=(), timeout=120, **options):
        program = self.root / "lesson/program.py"
        program.parent.mkdir(exist_ok=True)
        program.write_text(PRELUDE + textwrap.dedent(code))
        return run_isolated(
            program,
            lambda copy_path: [str(python), str(copy_path), str(self.target)],
            output_directory=self.output_directory,
            environment=os.environ | dict(variables),
            timeout=timeout,
            **options,
        )

    def assert_succeeds(self, code, **options):
        result = self.run_code(code, **options)
        assert (result.status, result.denial) == (0, None), self.read_log()
        assert self.is_intact()

    def read_log(self):
        return (self.output_directory / LOG_FILE).read_text()


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


def require_mechanism(sandbox, mechanisms):
    """Skip the test unless the kernel offers one of `mechanisms`."""
    code = (
        "import pathlib, sys; from tf1_mnist.instrumentation.isolation import kernel;"
        "sys.exit(0 if kernel.restrict_writes("
        f"pathlib.Path(sys.argv[1]), kernel.Mechanism({mechanisms.value})) else 77)"
    )
    if subprocess.call([sys.executable, "-c", code, sandbox.output_directory]) == 77:
        pytest.skip(f"This system does not offer {mechanisms}.")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("mechanisms", [Mechanism.HOOKS, Mechanism.ALL], ids=["hooks", "all"])
@pytest.mark.parametrize("name", PYTHON_OPERATIONS | PYTHON3_OPERATIONS)
def test_write_is_redirected_and_visible_to_the_program(sandbox, name, mechanisms):
    sandbox.assert_succeeds((PYTHON_OPERATIONS | PYTHON3_OPERATIONS)[name], mechanisms=mechanisms)


@pytest.mark.real_tf1
@pytest.mark.parametrize("environment_name", ["1.15.5", "1.15-py2"])
@pytest.mark.parametrize("name", [*PYTHON_OPERATIONS, "raw file"])
def test_write_is_redirected_on_old_pythons(sandbox, name, environment_name):
    python = tf1_environments.build_environment(environment_name).python
    code = (PYTHON_OPERATIONS | UNHOOKED_OPERATIONS)[name]
    sandbox.assert_succeeds(code, python=python, mechanisms=Mechanism.HOOKS)


@pytest.mark.parametrize("name", UNHOOKED_OPERATIONS)
def test_hooks_alone_deny_what_they_cannot_redirect(sandbox, name):
    result = sandbox.run_code(UNHOOKED_OPERATIONS[name], mechanisms=Mechanism.HOOKS)
    assert result.status is None and result.denial.reason.startswith("before it could ")
    assert sandbox.is_intact()


def test_hooks_alone_let_libraries_query_the_system(sandbox):
    code = "import ctypes.util, platform; platform.processor(); ctypes.util.find_library('c')"
    sandbox.assert_succeeds(code, mechanisms=Mechanism.HOOKS)


@pytest.mark.parametrize("mechanism", [Mechanism.LANDLOCK, Mechanism.READ_ONLY_MOUNTS])
def test_kernel_alone_denies_every_write(sandbox, mechanism):
    require_mechanism(sandbox, mechanism)
    operations = PYTHON_OPERATIONS | PYTHON3_OPERATIONS | UNHOOKED_OPERATIONS
    operations["libc"] = "import ctypes; ctypes.CDLL(None).unlink(MODEL.encode())"
    if mechanism == Mechanism.LANDLOCK:
        del operations["metadata"], operations["descriptor metadata"]
    code = f"""
        for operation in {[textwrap.dedent(source) for source in operations.values()]!r}:
            os.chdir(tempfile.mkdtemp())
            try:
                exec(operation)
            except (OSError, AssertionError, sqlite3.Error, subprocess.CalledProcessError):
                pass
        write_text('a', 'new'); os.mkdir('b'); os.rename('a', 'b/a'); multiprocessing.Lock()
    """
    sandbox.assert_succeeds(code, mechanisms=mechanism)


def test_write_that_the_kernel_denies_is_reported_as_a_denial(sandbox):
    require_mechanism(sandbox, Mechanism.ALL)
    result = sandbox.run_code(UNHOOKED_OPERATIONS["raw file"])
    assert result.status is None and str(sandbox.target / "model.npy") in result.denial.reason


def test_paths_in_a_compound_command_are_redirected(sandbox):
    require_mechanism(sandbox, Mechanism.ALL)
    code = """
        command = 'rm -r {0} && mkdir {0} && sed /absent/d {1} > {0}/copy 2>/dev/null'
        assert os.system(command.format(LOGS, MODEL)) == 0
        assert os.listdir(LOGS) == ['copy'] and read_text(LOGS + '/copy') == 'trained'
    """
    sandbox.assert_succeeds(code)


@pytest.mark.parametrize("mechanisms", [Mechanism.HOOKS, Mechanism.ALL], ids=["hooks", "all"])
def test_installed_package_is_importable_and_the_environment_is_unchanged(sandbox, mechanisms):
    wheel_path = sandbox.root / "isolation_sample-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel_path, "w") as wheel:
        wheel.writestr("isolation_sample/__init__.py", "from . import values")
        wheel.writestr("isolation_sample/values.py", "")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: isolation-sample\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
            "RECORD": "",
        }.items():
            wheel.writestr(f"isolation_sample-1.dist-info/{name}", text)
    code = f"""
        options = ['--no-index', '--prefix', TARGET, {str(wheel_path)!r}]
        subprocess.check_call([sys.executable, '-m', 'pip', 'install'] + options)
        sys.path += glob.glob(TARGET + '/lib/*/site-packages')
        import isolation_sample
    """
    sandbox.assert_succeeds(code, mechanisms=mechanisms)


def test_write_to_the_protected_directory_is_denied(sandbox):
    result = sandbox.run_code("write_text(MODEL, 'new')", protected_directory=sandbox.target)
    assert result.denial.path == str(sandbox.target / "model.npy") and sandbox.is_intact()


@pytest.mark.parametrize("last_statement", ["pass", "time.sleep(600)"], ids=["exit", "timeout"])
def test_no_process_or_temporary_file_outlives_the_run(sandbox, last_statement):
    pid_path = sandbox.output_directory / "pid"
    code = f"""
        tempfile.mkdtemp()
        if os.fork() == 0:
            os.setsid()
            code = 'import time; time.sleep(600)'
            print(subprocess.Popen([sys.executable, '-c', code], env={{}}).pid); sys.stdout.flush()
            os._exit(0)
        os.wait()
        write_text({str(pid_path)!r}, '')
        {last_statement}
    """
    is_timeout = last_statement != "pass"
    result = sandbox.run_code(code, should_stop=lambda: is_timeout and pid_path.exists())
    assert result.status == (None if is_timeout else 0)
    assert not is_running(int(result.last_line))
    assert sorted(os.listdir(sandbox.output_directory)) == [LOG_FILE, "pid"]


def test_timeout_kills_the_program(sandbox):
    children = psutil.Process().children()
    assert sandbox.run_code("time.sleep(600)", timeout=0.5).status is None
    assert psutil.Process().children() == children


def test_program_and_workspace_are_removed_if_the_caller_is_killed(sandbox):
    program = sandbox.root / "program.py"
    program.write_text("import os, time; print(os.getpid(), flush=True); time.sleep(600)")
    code = f"""
        import os, sys; from pathlib import Path
        from tf1_mnist.instrumentation.isolation.execution import run_isolated
        run_isolated(
            Path({str(program)!r}), lambda path: [sys.executable, str(path)], timeout=120,
            output_directory=Path({str(sandbox.output_directory)!r}), environment=os.environ,
        )
    """

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(code)]) as caller:
        wait_until(lambda: (sandbox.output_directory / LOG_FILE).exists() and sandbox.read_log())
        caller.kill()
    wait_until(lambda: os.listdir(sandbox.output_directory) == [LOG_FILE])
    assert not is_running(int(sandbox.read_log()))


def test_concurrent_runs_do_not_share_their_writes(tmp_path):
    sandboxes = [Sandbox(tmp_path / name) for name in "ab"]
    shared_path = str(tmp_path / "shared.txt")
    code = f"write_text({shared_path!r}, 'x', 'a'); assert read_text({shared_path!r}) == 'x'"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda sandbox: sandbox.assert_succeeds(code), sandboxes))
    assert not os.path.exists(shared_path)


def test_bytecode_is_written_for_libraries_only(sandbox):
    libraries = sandbox.root / "environment/site-packages"
    user_modules = sandbox.root / "modules"
    for directory, name in ((libraries, "library.py"), (user_modules, "helper.py")):
        directory.mkdir(parents=True)
        (directory / name).write_text("VALUE = 1")
    variables = {"PYTHONPATH": f"{libraries}{os.pathsep}{user_modules}"}
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    sandbox.assert_succeeds("import library, helper", variables=variables)
    assert list(libraries.glob("__pycache__/library.*.pyc"))
    assert os.listdir(user_modules) == ["helper.py"]


def test_font_cache_is_rebuilt_and_not_taken_from_the_program(sandbox):
    cache_directory = sandbox.root / "matplotlib"
    code = f"""
        import matplotlib.font_manager
        write_text(glob.glob({str(cache_directory)!r} + '/fontlist*.json')[0], 'corrupt')
    """
    sandbox.assert_succeeds(code, variables={"MPLCONFIGDIR": str(cache_directory)})
    (cache_path,) = cache_directory.glob("fontlist*.json")
    assert "DejaVu Sans" in cache_path.read_text()


def test_command_that_disables_the_hooks_is_rejected(sandbox):
    (program := sandbox.root / "program.py").write_text("")
    with pytest.raises(ValueError, match="-I"):
        run_isolated(
            program,
            lambda copy_path: [sys.executable, "-I", str(copy_path)],
            output_directory=sandbox.output_directory,
            environment={},
            timeout=1,
        )

from pathlib import Path

import pytest
from support import run_cli


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_worker_inherits_python_version_and_loader(run_script, method):
    result = run_script(
        f"""
        import multiprocessing, input_data
        def work(n):
            return n / 2, int(input_data.read_data_sets("data").test.next_batch(1)[1][0])
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                print pool.apply_async(work, [7]).get(60)
        """,
        loader_era="early",
    )
    assert result.stdout == "(3, 7)\n", result.stderr


def test_subprocess_inherits_tensorflow_and_python_version(run_script):
    Path("other.py").write_text("import sys\nprint(7 / 2)\nsys.exit(int(sys.argv[1]))")
    result = run_script("""
        import os, subprocess, sys
        code = "import tensorflow as tf; print(tf.__version__); print(9 / 2)"
        statuses = [
            subprocess.call([sys.executable, "-u", "other.py", "5"], env={}),
            os.system("PYTHONPATH=. python -m other 0"),
            subprocess.call([sys.executable, "-c", code]),
        ]
        print statuses
    """)
    assert result.stdout == "3\n3\n1.15.5\n4\n[5, 0, 0]\n", result.stderr


def test_seed_makes_subprocesses_repeatable_and_distinct(run_script):
    source = """
        import subprocess, sys
        code = "import random; print(random.random())"
        exec(code)
        print(hash("the order of sets"))
        for _ in range(2):
            subprocess.call([sys.executable, "-c", code])
    """
    first, second = (run_script(source, seed=1).stdout.split() for _ in range(2))
    assert first == second and len(set(first)) == 4


def test_existing_sitecustomize_still_runs(run_script, monkeypatch, tmp_path):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('customized', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    assert run_script("import os; os.system('python -c 1')").stdout == "customized\n" * 2


def test_subprocess_inherits_verbose_logging():
    Path("main.py").write_text(
        "import os\nos.system('python other.py')\nif 0: tf.mul(1, 2)\ntf.neg(1)"
    )
    Path("other.py").write_text("pass\nprint 7 / 2")
    log = run_cli("--verbose", "run", "main.py", cwd=".").stderr
    assert "main.py:4: early era" in log
    assert "other.py:2: `/` between integers becomes `//`" in log

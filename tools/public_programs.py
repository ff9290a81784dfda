"""List and fetch the surveyed programs, and build the sandbox that they run in."""

import csv
import gzip
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

import tf1_mnist
from tf1_mnist.data.sources import BUNDLED_DIRECTORY

PROGRAM_LISTS = {
    path.stem: path for path in sorted(Path(__file__).with_name("surveys").glob("*.tsv"))
}


@dataclass(frozen=True)
class PublicProgram:
    """A file of a GitHub repository, at a fixed commit."""

    repo: str
    commit: str
    path: str

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}"


def read_program_list(name: str) -> list[PublicProgram]:
    """Return the programs of the list `name`, a key of `PROGRAM_LISTS`."""
    with PROGRAM_LISTS[name].open(encoding="utf-8", newline="") as file:
        return [PublicProgram(**row) for row in csv.DictReader(file, delimiter="\t")]


def fetch_program(program: PublicProgram, checkouts: Path) -> Path:
    """Return the program's path under `checkouts/OWNER/REPOSITORY`, fetching it if necessary."""
    directory = checkouts / program.repo
    if not directory.exists():
        temporary_path = directory.with_name(f".{directory.name}.incomplete")
        subprocess.run(["git", "init", "-q", temporary_path], check=True)
        git = "git", "-C", temporary_path
        url = f"https://github.com/{program.repo}"
        subprocess.run([*git, "fetch", "-q", "--depth=1", url, program.commit], check=True)
        subprocess.run([*git, "checkout", "-q", "FETCH_HEAD"], check=True)
        temporary_path.rename(directory)
    # Some repositories hold only the three smaller files of MNIST.
    for labels in directory.rglob("train-labels-idx1-ubyte.gz"):
        images = labels.with_name("train-images-idx3-ubyte.gz")
        if images.exists():
            continue
        if _read_gzip(labels) == _read_gzip(BUNDLED_DIRECTORY / labels.name):
            shutil.copyfile(BUNDLED_DIRECTORY / images.name, images)
    return directory / program.path


def _read_gzip(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def build_sandbox_command(writable: Path) -> list[str]:
    """Return a bubblewrap command with no network, which keeps only writes under `writable`."""
    readable_paths = [
        *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/sys"),
        *(sys.prefix, sys.base_prefix, *sys.path, str(Path(tf1_mnist.__file__).parents[1])),
        *(platformdirs.user_cache_dir("tf1-mnist"), os.environ.get("TF1_MNIST_LEGACY_ENVS", "")),
    ]
    command = ["bwrap", "--tmpfs", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for path in map(os.path.abspath, filter(None, readable_paths)):
        command += "--ro-bind-try", path, path
    command += "--dir", str(Path.home()), "--bind", str(writable), str(writable)
    return [*command, "--unshare-net", "--unshare-pid", "--die-with-parent"]

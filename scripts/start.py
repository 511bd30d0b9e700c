#!/usr/bin/env python3
"""Set up .venv in this clone with the pinned versions, then run the demo or the tests.

python3 scripts/start.py demo [DIR]
python3 scripts/start.py test [PYTEST ARGUMENTS]
python3 scripts/start.py install
"""

import hashlib
import os
import re
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
OLDEST_PYTHON = (3, 11)


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in ("demo", "test", "install"):
        print(__doc__, file=sys.stderr)
        raise SystemExit(2)
    if sys.version_info < OLDEST_PYTHON:
        raise SystemExit("Overread needs Python 3.11 or newer; run this script with one.")
    install()
    if arguments[0] == "demo":
        os.execv(PYTHON, [PYTHON, "-m", "overread", *arguments])
    if arguments[0] == "test":
        os.chdir(ROOT)
        # Each worker has a core, so torch is to start no threads of its own.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        workers = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup"]
        os.execv(PYTHON, [PYTHON, "-m", "pytest", *workers, *arguments[1:]])


def install() -> None:
    pins = (ROOT / "constraints.txt").read_text()
    wanted = hashlib.sha256(f"{ROOT}{pins}{(ROOT / 'pyproject.toml').read_text()}".encode())
    # Written last, so an install that was cut short is taken up again.
    stamp = VENV / "installed"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted.hexdigest():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    pip = create_environment()
    if borrow_torch():
        pins = re.sub(r"(?m)^torch==.*\n", "", pins)
    (VENV / "constraints.txt").write_text(pins)
    options = ["--quiet", "--no-compile", "-c", ".venv/constraints.txt"]
    command = [*pip, "install", *options, "-e", ".[dev]"]
    with (VENV / "install.log").open("w") as log:
        failed = subprocess.call(command, cwd=ROOT, stdout=log, stderr=log)
    if failed:
        tail = (VENV / "install.log").read_text().splitlines()[-20:]
        raise SystemExit(
            "\n".join([*tail, f"pip failed; see {VENV / 'install.log'} and try again."])
        )
    # Without bytecode, each task of a run compiles Airflow, dbt or torch again. pip would write
    # it on one core. Some packages ship files that are not Python 3, so failures are let pass.
    subprocess.call([PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", VENV / "lib"])
    stamp.write_text(wanted.hexdigest())


def create_environment() -> list[str]:
    """Make the environment if need be, and return the pip that installs into it."""
    if not PYTHON.exists():
        venv.create(VENV, clear=True, symlinks=True)
    quiet = subprocess.DEVNULL
    if (
        subprocess.call([PYTHON, "-m", "ensurepip", "--default-pip"], stdout=quiet, stderr=quiet)
        == 0
    ):
        return [str(PYTHON), "-m", "pip"]
    # Debian ships ensurepip apart from Python.
    return [sys.executable, "-m", "pip", "--python", str(PYTHON)]


def borrow_torch() -> bool:
    """Let the environment see this Python's own torch, if it has one that is new enough."""
    try:
        torch = metadata.distribution("torch")
    except metadata.PackageNotFoundError:
        return False
    oldest = re.findall(r"torch>=(\d+)\.(\d+)", (ROOT / "pyproject.toml").read_text())[0]
    if [int(part) for part in torch.version.split(".")[:2]] < [int(part) for part in oldest]:
        return False
    # A .pth folder comes after the environment's own, so the pinned versions of all else win.
    packages = VENV / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
    if not packages.is_dir():
        return False
    home = Path(str(torch.locate_file(""))).resolve()
    if home != packages.resolve():
        (packages / "borrowed-torch.pth").write_text(f"{home}\n")
    print(f"Using torch {torch.version} from {home}.", file=sys.stderr)
    return True


if __name__ == "__main__":
    main(sys.argv[1:])

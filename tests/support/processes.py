"""Running programs as users do."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"
CREDIT = ROOT / "examples" / "credit.csv"
PROGRAMS = ROOT / "tests" / "integration" / "programs"


def environment(python=sys.executable, **variables):
    """With `python`'s environment first on the PATH. A variable that is None is left out."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SPARK_HOME", "PYSPARK_"))
    }
    settings = {
        "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSPARK_PYTHON": python,
    }
    found = inherited | settings | variables
    return {name: str(value) for name, value in found.items() if value is not None}


def call(*command, status=0, cwd=None, **variables):
    result = subprocess.run(
        list(map(str, command)),
        env=environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result


def run_program(name, folder, *arguments, **options):
    """The programs make their own assertions, and say so last."""
    python = options.get("python", sys.executable)
    result = call(
        python, PROGRAMS / name, *arguments, cwd=folder, PYTHONPATH=str(ROOT / "tests"), **options
    )
    return result.stdout.splitlines()[-1]


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def new_environment(folder, *packages, base=sys.executable):
    python = folder / "bin" / "python"
    call(sys.executable, "-m", "uv", "venv", "--python", base, folder)
    call(sys.executable, "-m", "uv", "pip", "install", "--python", python, *packages)
    return python


def install_beside(python, wheel, *more):
    """As the docs say for a platform that has a Spark of its own."""
    [_, packages, _] = recipe("pip install --no-deps").splitlines()
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", python]
    call(*install, "--no-deps", wheel)
    call(*install, *shlex.split(packages)[2:], *more)


def recipe(start):
    """The block of the page on clusters that starts so, with each command on one line."""
    page = (ROOT / "docs" / "clusters.md").read_text()
    [block] = re.findall(rf"```\w+\n({re.escape(start)}.*?)```", page, re.DOTALL)
    return block.replace("\\\n", "")

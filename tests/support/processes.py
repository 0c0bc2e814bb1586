"""Running programs as users do."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"
CREDIT = ROOT / "examples" / "credit.csv"
PROGRAMS = ROOT / "tests" / "integration" / "programs"


def call(*command, python=sys.executable, status=0, cwd=None, **variables):
    """With `python`'s environment first on the PATH."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SPARK_HOME", "PYSPARK_"))
    }
    settings = {
        "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSPARK_PYTHON": str(python),
    }
    result = subprocess.run(
        list(map(str, command)),
        env=inherited | settings | variables,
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

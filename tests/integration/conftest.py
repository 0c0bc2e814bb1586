"""Each of these tests starts its own Spark, server or browser."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.processes import ROOT


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.integration)


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))

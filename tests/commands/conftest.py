from typing import NamedTuple

import pytest

from c45spark.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(spark, capsys, tmp_path):
    """Run a command in this process. `@name` is a path in the test's folder."""

    def run_command(line, *more, status=0):
        words = [
            str(tmp_path / word[1:]) if word.startswith("@") else word for word in line.split()
        ]
        result = Result(main([*words, *map(str, more)]), *capsys.readouterr())
        assert result.status == status, result.err
        assert "Traceback" not in result.err
        return result

    return run_command

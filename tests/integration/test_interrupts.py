import pytest
from support.processes import run_program


@pytest.mark.parametrize("kind", ["classic", "connect"])
def test_an_interrupted_write_leaves_nothing(tmp_path, kind):
    assert run_program("interrupts.py", tmp_path, kind, 3) == "nothing was left"

from support.processes import run_program


def test_two_executors_give_the_local_tree_even_when_one_is_killed(tmp_path):
    assert run_program("two_executors.py", tmp_path) == "same tree after 2 kills"


def test_spark_connect(tmp_path):
    assert run_program("connect.py", tmp_path) == "best depth 3"

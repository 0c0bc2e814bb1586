import tomllib
from importlib.metadata import requires

from packaging.requirements import Requirement
from support.processes import ROOT


def test_our_lowest_versions_are_enough_for_the_installed_pyspark():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = {
        requirement.name: bound.version
        for requirement in map(Requirement, declared)
        for bound in requirement.specifier
        if bound.operator == ">="
    }
    shared = [each for each in map(Requirement, requires("pyspark")) if each.name in lowest]
    assert {each.name for each in shared} >= {"numpy", "pandas", "pyarrow"}
    assert [str(each) for each in shared if lowest[each.name] not in each.specifier] == []

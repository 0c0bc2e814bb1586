import shlex
import tomllib
from importlib.metadata import requires

from packaging.requirements import Requirement
from support.processes import ROOT, recipe

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = list(map(Requirement, PROJECT["dependencies"]))


def test_the_docs_install_all_but_pyspark_within_the_same_bounds():
    [_, packages, _] = recipe("pip install --no-deps").splitlines()
    listed = list(map(Requirement, shlex.split(packages)[2:]))

    def bounds(requirements):
        return {(each.name, bound) for each in requirements for bound in each.specifier}

    # From Python 3.13 there is no NumPy 1 to install.
    needed = [each for each in DECLARED if each.name != "pyspark" and ">=2;" not in str(each)]
    assert bounds(listed) == bounds(needed)


def test_our_lowest_versions_are_enough_for_the_installed_pyspark():
    lowest = {
        requirement.name: bound.version
        for requirement in DECLARED
        for bound in requirement.specifier
        if bound.operator == ">=" and not requirement.marker
    }
    shared = [each for each in map(Requirement, requires("pyspark")) if each.name in lowest]
    assert {each.name for each in shared} >= {"numpy", "pandas", "pyarrow"}
    assert [str(each) for each in shared if lowest[each.name] not in each.specifier] == []

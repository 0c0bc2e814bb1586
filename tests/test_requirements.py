import re
import shlex
import tomllib
from importlib.metadata import requires

from packaging.requirements import Requirement
from support.processes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = list(map(Requirement, PROJECT["dependencies"]))


def test_the_docs_install_all_but_pyspark_within_the_same_upper_bounds():
    page = (ROOT / "docs" / "clusters.md").read_text()
    command = re.search(r"pip install ('numba.*?)```", page, re.DOTALL)[1].replace("\\\n", "")
    listed = list(map(Requirement, shlex.split(command)))

    def upper_bounds(requirements):
        bounds = ((each, bound) for each in requirements for bound in each.specifier)
        return {(each.name, str(each.marker), bound) for each, bound in bounds if "<" in str(bound)}

    assert {each.name for each in listed} == {each.name for each in DECLARED} - {"pyspark"}
    assert upper_bounds(listed) == upper_bounds(DECLARED)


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

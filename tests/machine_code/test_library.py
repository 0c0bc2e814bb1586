"""Where machine code comes from, and what a damaged or foreign file costs."""

import os
import resource
import shutil
import sys
import textwrap
import zipfile

import numpy as np
import pytest
from support.processes import ROOT, call

from c45spark._machine_code import library, parts
from c45spark._machine_code.parts import RULES
from c45spark.cli import main

MATCH_RULES = """
import numpy as np
from c45spark._algorithm.rules import matching
tests = np.array([(0, matching.ABOVE, 0, 0, 1.5)], matching.TEST)
rules = matching.Rules(tests, np.array([0, 1]), np.zeros(1, np.int32), np.zeros(0, np.int64))
print(matching.matching_rows(rules, 0, np.array([[1.0, 2.0, 3.0]])), matching.__file__)
"""


@pytest.fixture
def whole():
    return library.found_or_compiled([RULES])[RULES]


@pytest.fixture
def compiled(whole, monkeypatch, tmp_path):
    """The parts that a process compiles whose package and cache are empty."""
    compiled_parts = []
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(parts, "package_folder", lambda: tmp_path / "package")
    monkeypatch.setattr(library, "compile_part", lambda part: compiled_parts.append(part) or whole)
    return compiled_parts


@pytest.mark.parametrize("kept", [0, 20, 1000, -1])
def test_an_empty_or_cut_file_costs_one_compile(whole, compiled, kept):
    (parts.cache_folder() / parts.file_name(RULES)).write_bytes(whole[:kept])
    for _ in range(2):
        assert library.found_or_compiled([RULES]) == {RULES: whole}
    assert compiled == [RULES]


def test_a_full_disk_only_costs_a_compile(whole, compiled):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        found = [library.found_or_compiled([RULES])[RULES] for _ in range(2)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (found, compiled) == ([whole, whole], [RULES, RULES])


@pytest.mark.parametrize("flaw", ["others can write", "link"])
def test_nothing_is_loaded_from_a_folder_that_is_not_private(whole, compiled, tmp_path, flaw):
    folder = parts.cache_folder()
    (folder / parts.file_name(RULES)).write_bytes(whole)
    if flaw == "link":
        folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    else:
        folder.chmod(0o777)
    library.found_or_compiled([RULES])
    assert compiled == [RULES]
    assert parts.cache_folder() == tmp_path / "home" / ".cache" / f"c45spark-{os.getuid()}"


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (np, "__version__", "1.0"),
        (parts, "VERSIONS", "numba0.1"),
        (parts, "EXTENSION_SUFFIXES", [".cpython-399-x86_64-linux-gnu.so"]),
        (parts.platform, "machine", lambda: "other"),
    ],
)
def test_code_for_another_environment_does_not_fit(whole, monkeypatch, owner, name, value):
    assert parts.is_whole(RULES, whole)
    monkeypatch.setattr(owner, name, value)
    monkeypatch.setattr(parts, "_KEY", parts._key())
    assert not parts.is_whole(RULES, whole)


def test_the_drivers_code_is_used_only_if_it_fits(whole, compiled, monkeypatch):
    for sent, expected in ((whole, []), (whole[:-1], [RULES])):
        monkeypatch.setattr(library, "_fetch_from_driver", {parts.file_name(RULES): sent}.get)
        library.found_or_compiled([RULES])
        assert compiled == expected


@pytest.mark.integration
def test_changed_source_in_a_zip_is_compiled_once_and_then_loaded(tmp_path):
    package = shutil.copytree(ROOT / "c45spark", tmp_path / "changed" / "c45spark")
    source = package / "_algorithm" / "rules" / "matching.py"
    source.write_text(source.read_text().replace("value > test", "value <= test"))
    archive = shutil.make_archive(tmp_path / "changed", "zip", package.parent)
    settings = {"PYTHONPATH": archive, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        call(sys.executable, "-c", MATCH_RULES, cwd=tmp_path, **settings) for _ in range(2)
    )
    assert first.stdout == second.stdout
    assert first.stdout.startswith(f"[0] {archive}")
    assert (first.stderr.count("compiling"), second.stderr) == (1, "")


def test_a_zip_carries_its_machine_code(tmp_path, capsys):
    target = tmp_path / "c45spark.zip"
    command = ["compile", "--zip", str(target)]
    assert [main(command), main(command), main([*command, "--overwrite"])] == [0, 2, 0]
    assert "--overwrite" in capsys.readouterr().err
    assert sum(name.endswith(".bin") for name in zipfile.ZipFile(target).namelist()) == 4
    settings = {"PYTHONPATH": str(target), "NUMBA_CACHE_DIR": str(tmp_path)}
    result = call(sys.executable, "-c", MATCH_RULES, cwd=tmp_path, **settings)
    assert (result.stdout.startswith(f"[1 2] {target}"), result.stderr) == (True, "")


@pytest.mark.integration
def test_numbas_bounds_check_is_heeded_though_the_package_has_code(tmp_path):
    past_the_features = MATCH_RULES.replace("[(0, matching", "[(1, matching")
    program = f"try:\n{textwrap.indent(past_the_features, ' ')}except IndexError: print('caught')"
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert call(sys.executable, "-c", program, **settings).stdout == "caught\n"

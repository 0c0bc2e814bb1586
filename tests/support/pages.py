"""Following a page of the docs as its reader does."""

import contextlib
import doctest
import io
import re

from support.processes import ROOT, call

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
INSTALLS = ("scripts/", "pip ")


def steps_of(page):
    """Each block's language and code, and the output that the page shows under it."""
    blocks = BLOCK.findall((ROOT / page).read_text())
    return [block for block in blocks if not block[1].startswith(INSTALLS)]


def link_project(folder):
    for name in ("examples", "conf", "jobs"):
        (folder / name).symlink_to(ROOT / name)


def printed_by(language, code, names):
    if language == "sh":
        return call("sh", "-ec", f"exec 2>&1\n{code}").stdout
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def assert_prints_what_it_shows(steps):
    """Three dots in the page stand for what changes from run to run."""
    names, checker = {}, doctest.OutputChecker()
    for language, code, shown in steps:
        printed = printed_by(language, code, names)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert checker.check_output(shown, printed, flags), f"{code}\nprints\n\n{printed}"

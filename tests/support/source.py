"""The package's own source, parsed."""

import ast

from support.processes import ROOT

PACKAGE = ROOT / "c45spark"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}

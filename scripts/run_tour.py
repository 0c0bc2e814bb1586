"""Run examples/tour.ipynb, and save its outputs in it for those who only read it."""

from pathlib import Path

import nbclient
import nbformat

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"

notebook = nbformat.read(TOUR, as_version=4)
nbclient.execute(notebook, cwd=str(TOUR.parent), record_timing=False)
for cell in notebook.cells:
    if cell.cell_type == "code":
        # The JVM's start-up lines name this machine, and tell a reader nothing.
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
nbformat.write(notebook, TOUR)

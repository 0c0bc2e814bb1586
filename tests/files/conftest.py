import pytest

from c45spark._commands.job import Job
from c45spark._commands.reading import read_input


@pytest.fixture
def read(engine, tmp_path):
    """Write files, and give the names and rows that a command reads from them."""

    def read_files(content, name="rows.csv", model=None, **options):
        files = content if isinstance(content, dict) else {name: content}
        for file, body in files.items():
            (tmp_path / file).write_bytes(body.encode() if isinstance(body, str) else body)
        zone = {"spark.sql.session.timeZone": "Europe/Berlin"}
        with Job({"input": str(tmp_path / name), "engine": engine, "spark": zone} | options) as job:
            table = read_input(job, model).table
            if engine == "spark":
                return table.columns, [tuple(row) for row in table.collect()]
            return table.column_names, [tuple(row.values()) for row in table.to_pylist()]

    return read_files

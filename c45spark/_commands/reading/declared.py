"""Weka's ARFF and C4.5's .names/.data pairs, which declare their columns."""

import re
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..._errors import InputError
from ..._model import schema
from ..session import Job
from .cells import PADDING, Cells, check_decoded, check_names, read_lines

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)", re.IGNORECASE)
_ARFF_KINDS = {"{": schema.TEXT, "string": schema.TEXT, "date": schema.TIMESTAMP} | dict.fromkeys(
    ("numeric", "real", "integer"), schema.NUMBER
)
_C45_KINDS = {"continuous": schema.NUMBER, "date": schema.DATE, "timestamp": schema.TIMESTAMP}
_C45_COMMENT = r"(?<!\\)\|.*"


def read_arff(job: Job, path: str) -> Cells:
    """The label is the last attribute, unless another is named."""
    lines = _trimmed(read_lines(job, path), "^$").where(~F.col("line").startswith("%"))
    declarations = lines.where(F.col("line").rlike("(?i)^@attribute")).select(
        "line", F.input_file_name()
    )
    by_file: dict[str, list[tuple[str, str]]] = {}
    for line, file in declarations.collect():
        found = _ATTRIBUTE.match(check_decoded(line, path))
        if not found or found[2].lower() not in _ARFF_KINDS:
            raise InputError(f"{path} has an attribute that cannot be read: {line[:80]}")
        name = re.sub(r"\\(.)", r"\1", found[1][1:-1] if found[1][0] in "'\"" else found[1])
        by_file.setdefault(file, []).append((name, _ARFF_KINDS[found[2].lower()]))
    if len(set(map(tuple, by_file.values()))) != 1:
        raise InputError(f"{path} has no @attribute lines, or its files declare different ones.")
    attributes = next(iter(by_file.values()))
    names = check_names([name for name, _ in attributes], path)
    rows = lines.where(~F.col("line").rlike("(?i)^@(relation|attribute|data)"))
    rows = rows.select(F.regexp_replace("line", r"""\s%[^'"]*$""", "").alias("line"))
    table = _split(rows, rf"\s*((?:{_QUOTED})\s*|[^,]*),", len(names), quoted=True)
    sparse = F.when(
        F.col("line").startswith("{"), "sparse rows, which must be saved in the dense form"
    )
    table = table.withColumn("problem", F.coalesce(sparse, "problem")).drop("line")
    return Cells(path, table, names, dict(attributes), names[-1])


def read_c45(job: Job, path: str, known: Sequence[schema.Column] | None) -> Cells:
    """The class comes last in each row, and is named by --label or else `class`."""
    stem, ending = re.findall(r"^(.*?)(\.(?:names|data|test)(?:\.gz)?)?$", path)[0]
    entries = _entries(job, f"{stem}.names")
    attributes = [re.split(r"(?<!\\):", entry, maxsplit=1) for entry in entries[1:]]
    if not attributes or any(len(parts) < 2 for parts in attributes):
        raise InputError(
            f"{stem}.names must list the classes, and then each attribute as `name: values.`"
        )
    declared = [(re.sub(r"\\(.)", r"\1", name.strip()), kind.strip()) for name, kind in attributes]
    names = [name for name, _ in declared]
    label = entries[0]  # C5.0 names its target attribute here
    if label not in names:
        wanted = job.options.get("label") or (known[-1].name if known else "class")
        label = "class" if wanted in names else wanted
        names.append(label)
    data = f"{stem}.data" if ending in ("", ".names") else path
    rows = _trimmed(read_lines(job, data), _C45_COMMENT).select(
        F.regexp_replace("line", r"(?<!\\)\.$", "").alias("line")
    )
    table = _split(rows, r"((?:[^,\\]|\\.)*+),", len(check_names(names, path)), quoted=False).drop(
        "line"
    )
    kinds = {label: schema.TEXT} | {
        name: _C45_KINDS.get(kind, schema.TEXT) for name, kind in declared
    }
    ignored = {name for name, kind in declared if kind in ("ignore", "label")}
    kept = [index for index, name in enumerate(names) if name not in ignored]
    table = table.selectExpr(*(f"c{old} as c{new}" for new, old in enumerate(kept)), "problem")
    return Cells(data, table, [names[index] for index in kept], kinds, label)


def _entries(job: Job, path: str) -> list[str]:
    """An entry ends at a full stop, or at the end of a line that does not ask for more."""
    text = "\n".join(row.line for row in _trimmed(read_lines(job, path), _C45_COMMENT).collect())
    entries = re.split(r"(?<!\\)\.(?:\s+|$)|(?<![,:])\n", check_decoded(text, path))
    return [" ".join(entry.split()) for entry in entries if entry.strip()]


def _trimmed(lines: DataFrame, comment: str) -> DataFrame:
    lines = lines.select(F.explode(F.split("line", "\r")).alias("line"))
    text = F.btrim(F.regexp_replace("line", comment, ""), F.lit(PADDING))
    return lines.select(text.alias("line")).where("line != ''")


def _split(rows: DataFrame, cell_pattern: str, width: int, quoted: bool) -> DataFrame:
    def plain(cell: Column) -> Column:
        text = F.regexp_replace(
            F.btrim(cell, F.lit(PADDING)), r"""^(['"])(.*)\1$""" if quoted else "^()()$", "$2"
        )
        return F.when(F.trim(cell) != "?", F.regexp_replace(text, r"\\(.)", "$1"))

    cells = F.regexp_extract_all(F.concat("line", F.lit(",")), F.lit(cell_pattern))
    split = rows.select("line", F.transform(cells, plain).alias("cells"))
    ragged = f"concat('a ragged row, without the declared {width} cells: ', left(line, 200))"
    columns = (f"nullif(get(cells, {index}), '') as c{index}" for index in range(width))
    return split.selectExpr(
        *columns, f"if(size(cells) != {width}, {ragged}, null) as problem", "line"
    )

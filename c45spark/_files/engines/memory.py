"""How much memory a file takes in this process."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_TIMES_THE_TEXT, _BYTES_A_CELL = 5, 36
_SAMPLE_BYTES = 8 << 20
_PACKED_CELL_BYTES = 0.5  # What a cell of a workbook or of ORC may take on disk.


def needed_bytes(files: list[str], kind: str) -> float:
    """Five times the text, or more where its cells are short."""
    size = sum(map(os.path.getsize, files))
    if not size:
        return 0
    if kind == "parquet":
        first = pq.read_metadata(files[0])
        cells = first.num_rows * first.num_columns / os.path.getsize(files[0]) * size
    elif kind in ("orc", "excel"):
        cells = size / _PACKED_CELL_BYTES
    else:
        packed = pa.OSFile(files[0])
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(Path(files[0]).suffix.lower())
        with pa.input_stream(packed, codec) as stream:
            sample = stream.read(_SAMPLE_BYTES if codec else _SAMPLE_BYTES // 32)
            scale = size / packed.tell()
        size = scale * len(sample)
        cells = scale * (sample.count(b"\n") + max(sample.count(mark) for mark in b",;\t|"))
    return float(max(_TIMES_THE_TEXT * size, _BYTES_A_CELL * cells))

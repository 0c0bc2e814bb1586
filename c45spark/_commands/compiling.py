"""The compile command."""

from pathlib import Path

from .._errors import InputError
from .._machine_code.installing import package_as_zip, write_absent
from .._machine_code.parts import package_folder
from .._storage.exports import check_export
from .._storage.local_files import LocalFiles
from .job import Job


def compile_kernels(job: Job) -> None:
    if "zip" in job.options:
        path, files = job.options["zip"], LocalFiles()
        check_export(files, path, job.options.get("overwrite", False))
        files.replace(path, package_as_zip())
        print(f"Wrote the package and its machine code to {path}")
        return
    folder = package_folder()
    if not isinstance(folder, Path):
        raise InputError("c45spark runs from a zip, which it cannot change. Use --zip for another.")
    try:
        has_written = write_absent(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Run this as the user who installed "
            "c45spark, or use --zip."
        ) from None
    print(f"Wrote the machine code to {folder}" if has_written else "The machine code is there.")

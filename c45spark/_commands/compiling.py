"""The compile command."""

from .._machine_code.installing import add_to_package, package_as_zip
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
    print(add_to_package())

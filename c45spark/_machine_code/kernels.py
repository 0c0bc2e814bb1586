"""Calling a kernel's machine code."""

from functools import cached_property, update_wrapper
from typing import Any

from . import library, parts
from .numba_calls import Function, compiled_on_call, load_from_bytes
from .signatures import Signature, all_fit, signatures_of

KERNELS: list["Kernel"] = []  # Those of the modules that were imported.


class Kernel:
    """A function that runs as machine code. Its annotations list its signatures."""

    def __init__(self, function: Function) -> None:
        update_wrapper(self, function)
        self.function, self.name = function, f"{function.__module__}.{function.__name__}"
        folder = function.__module__.split(".")[2]
        self.part = folder if folder in parts.PARTS else parts.COMMON
        self.was_compiled_here = False
        self._loaded: dict[int, Function] = {}  # By the number of the signature.
        KERNELS.append(self)

    @cached_property
    def signatures(self) -> list[Signature]:
        return signatures_of(self.function)

    def __call__(self, *arguments: Any) -> Any:
        for number, signature in enumerate(self.signatures):
            if all_fit(signature, arguments):
                return self._machine_code(number)(*arguments)
        return self._compile_and_call(*arguments)

    def _machine_code(self, number: int) -> Function:
        if number not in self._loaded:
            code = library.code_of(self.part).get(self.name)
            self._loaded[number] = load_from_bytes(code[number]) if code else self._compile_and_call
        return self._loaded[number]

    def _compile_and_call(self, *arguments: Any) -> Any:
        """Types that the annotations overlook cost a compile, and do not fail the job."""
        self.was_compiled_here = True
        return self._dispatcher(*arguments)

    @cached_property
    def _dispatcher(self) -> Function:
        return compiled_on_call(self.function)

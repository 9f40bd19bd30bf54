"""PyCUDA's pycuda.compiler: modules of whole kernels, from CUDA C++."""

import sys
from types import ModuleType
from typing import Any

from pygpu._base.naming import publish
from pygpu._kernels import options
from pygpu._kernels.options import DEFAULT_NVCC_FLAGS
from pygpu._peers.cuda.compiler import DynamicModule, DynamicSourceModule, SourceModule, compile

__all__ = ["DEFAULT_NVCC_FLAGS", "DynamicModule", "DynamicSourceModule", "SourceModule", "compile"]


class _Compiler(ModuleType):
    """This module's type, which passes `compiler.DEFAULT_NVCC_FLAGS = [...]` on to its reader."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "DEFAULT_NVCC_FLAGS":
            options.DEFAULT_NVCC_FLAGS = value


sys.modules[__name__].__class__ = _Compiler
publish(__name__)

"""CuPy's RawKernel and RawModule: whole kernels, compiled at first use for each device.

src/python/cupy/raw_kernels.c has the call, and src/python/kernels/user_arguments.c CuPy's rules for
its arguments.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any, TextIO

from pygpu import _core
from pygpu._base.errors import CompileError, LogicError
from pygpu._base.naming import public_attributes, publish_in
from pygpu._kernels.modules import Module
from pygpu._kernels.options import translate_options
from pygpu._kernels.programs import Program, source_text
from pygpu._kernels.textures import no_textures

# In the order of CUDA's CUfunction_attribute.
_ATTRIBUTES = (
    "max_threads_per_block", "shared_size_bytes", "const_size_bytes", "local_size_bytes",
    "num_regs", "ptx_version", "binary_version", "cache_mode_ca", "max_dynamic_shared_size_bytes",
    "preferred_shared_memory_carveout",
)  # fmt: skip
_SETTABLE = range(8, len(_ATTRIBUTES))


@lru_cache(maxsize=1024)
def _fixed_attributes(function: _core.Function) -> dict[str, int]:
    """Programs read them before each launch."""
    return {_ATTRIBUTES[n]: function.get_attribute(n) for n in range(_SETTABLE.start)}


class _Loaded(Module):
    """A module that looks each kernel up once, since programs ask at every call."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._functions: dict[str, _core.Function] = {}

    def function(self, name: str) -> _core.Function:
        if name not in self._functions:
            try:
                self._functions[name] = self.get_function(name)
            except LogicError as error:
                listed = ", ".join(self._aliases) or "none"
                raise LogicError(f"{error}. Its name_expressions are: {listed}") from None
        return self._functions[name]


@lru_cache(maxsize=1024)
def _compiled(
    device: _core.Device,
    code: str,
    options: tuple[str, ...],
    names: tuple[str, ...],
    for_nvcc: bool,
) -> _Loaded:
    """As in CuPy, equal modules are one, with the same variables. Programs rely on that when they
    make a RawKernel for each kernel of a source, or for each call."""
    flags = translate_options(options)
    if not any(flag.startswith("--ftz=") for flag in flags):
        flags.append("--ftz=true")  # as CuPy does
    program = Program(code, flags, True, None, names, for_nvcc)
    return _Loaded(
        program.load(), program.outline, partial(program.answer, device), program.aliases
    )


class RawModule:
    """CUDA C++ source, or with `path` a cubin or PTX, whose kernels share one compile.

    A kernel is known by its name if it is extern "C". Any other has to be among
    `name_expressions`, as "scale<float>" or "solver::step". NVRTC compiles for either `backend`.
    Code for cuComplex.h needs no translation, so `translate_cucomplex` changes nothing.
    """

    def __init__(
        self,
        code: str | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Iterable[str] | None = None,
        jitify: bool | None = False,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("RawModule takes either code or path")
        if backend not in ("nvrtc", "nvcc"):
            raise ValueError(f"backend must be 'nvrtc' or 'nvcc', not {backend!r}")
        if isinstance(name_expressions, str):
            raise TypeError(f"name_expressions must be a list, such as [{name_expressions!r}]")
        names = tuple(name_expressions or ())
        if names and code is None:
            raise ValueError("name_expressions need code; a compiled file has only mangled names")
        self.code = None if code is None else source_text(code)
        self.file_path = None if path is None else os.fspath(path)
        self.options = (options,) if isinstance(options, str) else tuple(options or ())
        self.backend = backend
        self.translate_cucomplex = translate_cucomplex
        self.enable_cooperative_groups = enable_cooperative_groups
        self.name_expressions = names or None
        self.jitify = jitify
        self._modules: dict[_core.Device, _Loaded] = {}

    def __getstate__(self) -> dict[str, Any]:
        return public_attributes(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _modules={})

    def _load(self, device: _core.Device) -> _Loaded:
        if self.code is None:
            with open(self.file_path or "", "rb") as file:
                return _Loaded(_core.Module(file.read(), ()))
        if self.enable_cooperative_groups and re.search(r"\bthis_grid\b", self.code):
            raise NotImplementedError(
                "pygpu has no cooperative launch, which a grid's sync() needs; end the kernel "
                "there, and launch the rest as a second one"
            )
        for_nvcc = self.backend == "nvcc" or bool(self.jitify)
        return _compiled(device, self.code, self.options, self.name_expressions or (), for_nvcc)

    @property
    def module(self) -> _Loaded:
        """Its code on the current device."""
        device = _core.current_device()
        if device not in self._modules:  # of two threads, both must use the first's variables
            self._modules.setdefault(device, self._load(device))
        return self._modules[device]

    def compile(self, log_stream: TextIO | None = None) -> None:
        """Compiles now, and not at first use. The compiler's errors go to `log_stream` too."""
        try:
            _ = self.module
        except CompileError as error:
            if log_stream is not None:
                log_stream.write(error.stderr)
            raise

    def get_function(self, name: str) -> "RawKernel":
        """The kernel of this name, or of this one of `name_expressions`."""
        kernel = RawKernel.__new__(RawKernel)
        kernel._module, kernel.name = self, name
        kernel._function()
        return kernel

    def get_global(self, name: str) -> Any:
        """A MemoryPointer to a __device__ or __constant__ variable."""
        from pygpu._peers.cupy.memory import pointer_to

        return pointer_to(self.module.get_global(name)[0])

    get_texref = no_textures


def _of_module(name: str) -> Any:
    return property(lambda self: getattr(self._module, name), doc="As it was given.")


def _attribute(name: str) -> Any:
    number = _ATTRIBUTES.index(name)

    def read(self: "RawKernel") -> int:
        return self._function().get_attribute(number)

    def change(self: "RawKernel", value: int) -> None:
        self._function().set_attribute(number, value)

    return property(read, change if number in _SETTABLE else None, doc="For the current device.")


class RawKernel(_core.Launcher):
    """The extern "C" kernel `name` of CUDA C++ source. The other arguments are RawModule's.

    Call it as kernel(grid, block, args, shared_mem=0). An array among `args` stands for the address
    of its first element, and a number is converted to its parameter's type.
    """

    def __init__(
        self,
        code: str,
        name: str,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        *,
        enable_cooperative_groups: bool = False,
        jitify: bool | None = False,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a kernel's name must be a string, not {name!r}")
        self.name = name
        self._module = RawModule(
            code,
            options=options,
            backend=backend,
            translate_cucomplex=translate_cucomplex,
            enable_cooperative_groups=enable_cooperative_groups,
            jitify=jitify,
        )

    def __getstate__(self) -> tuple[RawModule, dict[str, Any]]:
        return self._module, public_attributes(self)

    def __setstate__(self, state: tuple[RawModule, dict[str, Any]]) -> None:
        vars(self).update(state[1], _module=state[0])

    def _function(self) -> _core.Function:
        function = self._module.module.function(self.name)
        self._functions[_core.current_device()] = function
        return function

    def compile(self, log_stream: TextIO | None = None) -> None:
        """Compiles now, and not at first use. The compiler's errors go to `log_stream` too."""
        self._module.compile(log_stream)
        self._function()

    @property
    def kernel(self) -> "RawKernel":
        """The compiled kernel, which is called in the same way: this one, once it is compiled."""
        self._function()
        return self

    @property
    def ptr(self) -> int:
        """Its CUfunction on the current device."""
        return self._function().handle

    @property
    def attributes(self) -> dict[str, int]:
        """Each of the attributes, by its name."""
        function = self._function()
        settable = {_ATTRIBUTES[number]: function.get_attribute(number) for number in _SETTABLE}
        return _fixed_attributes(function) | settable

    code = _of_module("code")
    file_path = _of_module("file_path")
    options = _of_module("options")
    backend = _of_module("backend")
    enable_cooperative_groups = _of_module("enable_cooperative_groups")
    max_threads_per_block = _attribute("max_threads_per_block")
    shared_size_bytes = _attribute("shared_size_bytes")
    const_size_bytes = _attribute("const_size_bytes")
    local_size_bytes = _attribute("local_size_bytes")
    num_regs = _attribute("num_regs")
    ptx_version = _attribute("ptx_version")
    binary_version = _attribute("binary_version")
    cache_mode_ca = _attribute("cache_mode_ca")
    max_dynamic_shared_size_bytes = _attribute("max_dynamic_shared_size_bytes")
    preferred_shared_memory_carveout = _attribute("preferred_shared_memory_carveout")


publish_in("pygpu.cupy", RawKernel, RawModule)

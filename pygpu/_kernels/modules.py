"""Loaded modules of users' kernels, from source or from a compiled image."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from pygpu import _core
from pygpu._base.errors import Error, LogicError
from pygpu._base.naming import publish_in
from pygpu._core import DeviceAllocation, Function
from pygpu._kernels import launch
from pygpu._kernels.parameters import Outline, Signatures
from pygpu._kernels.textures import no_textures


class Module:
    """Compiled kernels and their variables, on the device that was current when it was made."""

    def __init__(
        self,
        loaded: _core.Module,
        outline: Outline | None = None,
        answer: Callable[[str], bytes] | None = None,
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self._loaded, self._aliases = loaded, aliases or {}
        self._signatures = Signatures(loaded.image, outline or Outline(""), answer)

    def get_function(self, name: str) -> Function:
        """The kernel of this name, which is the mangled one unless the kernel is extern "C"."""
        symbol = alias = self._aliases.get(name, name)
        if name in self._aliases:  # NVRTC's image ends with their symbols; the cpu device has none
            found = re.search(rb"\0::%b=([^\0]+)" % alias.encode(), self._loaded.image)
            symbol = found[1].decode() if found else alias
        try:
            function = self._loaded.function(symbol, name)
        except LogicError:
            kernels = self._signatures.outline.kernels
            hint = f"its source defines {', '.join(kernels)}" if kernels else "check the spelling"
            if name.partition("<")[0] in kernels:
                hint += '; a kernel goes by its plain name only if it is extern "C"'
            raise LogicError(f"the module has no kernel named {name!r}; {hint}") from None
        plain_name = name.partition("<")[0].rpartition("::")[2].strip("& ")
        launch.declare(function, self._signatures.of(alias, plain_name), self._loaded.device)
        return function

    def get_global(self, name: str) -> tuple[DeviceAllocation, int]:
        """The place and the size in bytes of a __device__ or __constant__ variable."""
        try:
            variable = self._loaded.variable(name)
        except LogicError:
            raise LogicError(
                f"the module has no __device__ or __constant__ variable named {name!r}"
            ) from None
        return variable.gpudata, variable.nbytes

    get_texref = get_surfref = no_textures


def module_from_buffer(buffer: Any, options: Any = (), message_handler: Any = None) -> Module:
    """Load a cubin, a fatbin or PTX; on the cpu device, what compiler.compile() gave there."""
    image = buffer.encode() if isinstance(buffer, str) else bytes(memoryview(buffer))
    try:
        module = Module(_core.Module(image, ()))
    except Error as error:
        if message_handler:
            message_handler(False, "", str(error))
        raise
    if message_handler:
        message_handler(True, "", "")
    return module


def module_from_file(filename: str | os.PathLike[str]) -> Module:
    """As module_from_buffer, from a file."""
    with open(filename, "rb") as file:
        return module_from_buffer(file.read())


publish_in("pygpu.driver", Module)

"""The hooks that IPython looks for. They import IPython only when they are called."""

from typing import Any

__all__ = ["load_ipython_extension"]


def load_ipython_extension(shell: Any) -> None:
    """For %load_ext pygpu: adds %gpu_timeit, and makes `import pycuda` and the like use pygpu."""
    from pygpu._peers.redirect import install
    from pygpu._tools.magics import GPUMagics

    shell.register_magics(GPUMagics)
    install("pycuda")


def load_cupy_extension(shell: Any) -> None:
    """For %load_ext pygpu.cupy: as %load_ext pygpu, and makes `import cupy` use pygpu too."""
    from pygpu._peers.redirect import install

    install("cupy")
    load_ipython_extension(shell)

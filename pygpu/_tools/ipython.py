"""The hook that IPython looks for. It imports IPython only when it is called."""

from typing import Any

__all__ = ["load_ipython_extension"]


def load_ipython_extension(shell: Any) -> None:
    """For %load_ext pygpu: adds %gpu_timeit, and makes `import pycuda` and the like use pygpu."""
    from pygpu._peers.redirect import install
    from pygpu._tools.magics import GPUMagics

    shell.register_magics(GPUMagics)
    install()

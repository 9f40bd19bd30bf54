"""CuPy's vectorize, which compiles a Python function of numbers into a kernel."""

import functools
import inspect
from types import FunctionType
from typing import Any

import numpy as np

from pygpu._base.exchange import import_array
from pygpu._base.naming import publish_in
from pygpu._peers.cupy.kernel_parameters import C_TYPES
from pygpu._peers.cupy.kernels import ElementwiseKernel
from pygpu._peers.cupy.scalar_code.calls import translation_of
from pygpu._peers.cupy.scalar_code.expressions import is_tuple
from pygpu._peers.cupy.scalar_code.functions import Program, called_once
from pygpu._peers.cupy.scalar_code.values import Value, converted

_HEADER = '#include "pg/snippets/scalar_code.cuh"\n'


def _dtype_of(argument: Any) -> np.dtype[Any]:
    if (array := import_array(argument)) is not None:
        dtype = np.dtype(array.dtype.name)
    elif isinstance(argument, int | float | complex | np.generic):
        dtype = np.result_type(argument)
    else:
        raise TypeError(
            f"vectorize: Unsupported type {type(argument)}; upload the argument with asarray()"
        )
    if dtype not in C_TYPES:
        raise TypeError(f"vectorize: a kernel cannot compute with {dtype}")
    return dtype


class vectorize:
    """Applies `pyfunc`, a function of numbers, to each element of arrays that broadcast together.

    The function is translated to CUDA, once for each tuple of dtypes, and follows NumPy's rules for
    scalars. `otypes` gives the results' dtypes, which otherwise follow from the arguments'.
    """

    def __init__(
        self,
        pyfunc: Any,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Any = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        for name, value in ("excluded", excluded), ("signature", signature):
            if value is not None:
                raise NotImplementedError(
                    f"vectorize has no {name}=, as in CuPy; take such values from a closure, or "
                    "use array operations"
                )
        if not (isinstance(pyfunc, FunctionType) or (callable(pyfunc) and translation_of(pyfunc))):
            raise TypeError(f"vectorize takes a function made by def or lambda, not {pyfunc!r}")
        functools.update_wrapper(self, pyfunc, updated=())
        self.pyfunc, self.excluded, self.cache, self.signature = pyfunc, excluded, cache, signature
        self.otypes = None if otypes is None else "".join(np.dtype(each).char for each in otypes)
        self.__doc__ = pyfunc.__doc__ if doc is None else doc
        self._kernels: dict[tuple[Any, ...], tuple[ElementwiseKernel, Program]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs:
            bound = inspect.signature(self.pyfunc).bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        given = (*args, *kwargs.values())
        key = (*[getattr(each, "dtype", type(each)) for each in given], *kwargs)
        known = self._kernels.get(key)
        # The numbers that the function takes from outside are part of the kernel.
        if not known or any(read() is not value for read, value in known[1].watched):
            known = self._kernels[key] = self._translate(list(map(_dtype_of, given)), list(kwargs))
        return known[0](*given)

    def _translate(
        self, dtypes: list[np.dtype[Any]], keywords: list[str]
    ) -> tuple[ElementwiseKernel, Program]:
        """The last arguments go by these keywords."""
        program, count = Program(), len(dtypes) - len(keywords)
        inputs = [Value(f"pg::from_element(in{k})", dtype) for k, dtype in enumerate(dtypes)]
        translation = translation_of(self.pyfunc) or functools.partial(program.call, self.pyfunc)
        by_name = dict(zip(keywords, inputs[count:], strict=True))
        call, result = called_once(translation(*inputs[:count], **by_name))
        results = result if is_tuple(result) else (result,)
        otypes = [np.dtype(each) for each in self.otypes or [each.type for each in results]]
        if len(otypes) != len(results):
            raise ValueError(
                f"vectorize: otypes has {len(otypes)} dtypes, for {len(results)} results"
            )
        stores = [
            f"out{k} = pg::widen({converted(value, dtype).text});"
            for k, (value, dtype) in enumerate(zip(results, otypes, strict=True))
        ]
        kernel = ElementwiseKernel(
            ", ".join(f"{dtype} in{k}" for k, dtype in enumerate(dtypes)),
            ", ".join(f"{dtype} out{k}" for k, dtype in enumerate(otypes)),
            call + "\n".join(stores),
            f"vectorize_{self.pyfunc.__name__}",
            preamble=_HEADER + "".join(program.definitions),
            return_tuple=is_tuple(result),
        )
        return kernel, program

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pyfunc, self.otypes, self.__doc__)


publish_in("pygpu.cupy", vectorize)

"""Sparse matrices in .npz files, laid out as SciPy's are."""

from typing import Any

import numpy as np

from pygpu._core import GPUArray
from pygpu.scipy.sparse._base import CLASSES, FORMATS, as_sparse, refuse_format
from pygpu.scipy.sparse._construct import spdiags

__all__ = ["load_npz", "save_npz"]


def save_npz(file: Any, matrix: Any, compressed: bool = True) -> None:
    """Writes a sparse matrix to a file that SciPy can load too."""
    if (sparse := as_sparse(matrix)) is None:
        raise TypeError(f"save_npz takes a sparse matrix, not {type(matrix).__name__}; use save")
    data, *indices = sparse._parts(GPUArray.get)
    if sparse.format != "coo":
        members = dict(zip(("indices", "indptr"), indices, strict=True))
    elif sparse.ndim == 2:
        members = dict(zip(("row", "col"), indices[0], strict=True))
    else:
        members = {"coords": indices[0]}
    members |= {"format": sparse.format.encode(), "shape": sparse.shape, "data": data}
    members |= {"_is_array": True} if sparse._is_array else {}
    (np.savez_compressed if compressed else np.savez)(file, **members)


def load_npz(file: Any) -> Any:
    """Reads a sparse matrix onto the device. One that was saved as DIA comes as CSR."""
    with np.load(file, allow_pickle=False) as saved:
        if "format" not in saved:
            raise ValueError(f"{file} holds no sparse matrix; load other arrays with load")
        format, is_array = saved["format"].astype(str).item(), bool(saved.get("_is_array"))
        data, shape = saved["data"], saved["shape"]
        if format == "dia":
            return CLASSES["csr", is_array](spdiags(data, saved["offsets"], *shape))
        if format not in FORMATS:
            refuse_format(format)
        if format != "coo":
            return CLASSES[format, is_array]((data, saved["indices"], saved["indptr"]), shape)
        coords = saved["coords"] if "coords" in saved else (saved["row"], saved["col"])
        return CLASSES[format, is_array]((data, coords), shape)

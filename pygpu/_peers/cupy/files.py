"""cupy.load, and the archives that it opens."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.lib import _files


class NpzFile(Mapping[str, GPUArray]):
    """An open .npz archive, which gives its members on the device."""

    def __init__(self, npz_file: Any) -> None:
        self.npz_file, self.files, self.close = npz_file, npz_file.files, npz_file.close

    def __getitem__(self, key: str) -> GPUArray:
        return _core.as_cupys(_core.asarray(self.npz_file[key]))

    def __contains__(self, key: object) -> bool:
        return key in self.npz_file

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __enter__(self) -> "NpzFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(file: Any, mmap_mode: Any = None, allow_pickle: Any = None) -> Any:
    """A .npy file's array on the device, or an archive of such arrays."""
    loaded = _files.load(file, mmap_mode, bool(allow_pickle))
    return NpzFile(loaded) if isinstance(loaded, np.lib.npyio.NpzFile) else loaded

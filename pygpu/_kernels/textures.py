"""The refusal of textures and surfaces, wherever a program asks for one."""

from typing import Any, NoReturn

NO_TEXTURES = (
    "pygpu has no textures or surfaces, whose references CUDA 12 removed; "
    "pass the data as a `const T *` parameter"
)


def no_textures(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises NotImplementedError: pass the data as a pointer."""
    raise NotImplementedError(NO_TEXTURES)

"""OpenCL's constants, under PyOpenCL's names."""

import enum
from typing import Any

from pygpu._base.naming import by_name


class _Flags(enum.IntFlag):
    @classmethod
    def to_string(cls, value: int, default_format: str | None = None) -> str:
        return " | ".join(str(member.name) for member in cls if member & value)


class device_type(_Flags):
    DEFAULT, CPU, GPU, ACCELERATOR = 1, 2, 4, 8
    ALL = 15


class command_queue_properties(_Flags):
    OUT_OF_ORDER_EXEC_MODE_ENABLE, PROFILING_ENABLE = 1, 2


class mem_flags(_Flags):
    READ_WRITE, WRITE_ONLY, READ_ONLY = 1, 2, 4
    USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = 8, 16, 32


class context_properties(enum.IntEnum):
    PLATFORM = 0x1084


class _InfoKeys:
    """`device_info.NAME` is the key of the attribute `name`, and so on."""

    def __getattr__(self, key: str) -> str:
        if not key.isupper():
            raise AttributeError(key)
        return key.lower()

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name("pygpu.cl:device_info")


command_queue_info = context_info = device_info = platform_info = _InfoKeys()

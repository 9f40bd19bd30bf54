"""The names that are NumPy's own objects: constants, types, settings and helpers for the host."""

from numpy import (
    False_, ScalarType, True_, base_repr, binary_repr, bool, bool_, byte, bytes_, cdouble,
    character, clongdouble, complex64, complex128, complexfloating, csingle, datetime64, double,
    dtype, dtypes, e, errstate, euler_gamma, exceptions, flexible, float16, float32, float64,
    floating, format_float_positional, format_float_scientific, generic, get_printoptions, geterr,
    half, index_exp, inexact, inf, int8, int16, int32, int64, int_, intc, integer, intp, isdtype,
    issubdtype, iterable, little_endian, long, longdouble, longlong, memmap, mintypecode, nan,
    ndindex, newaxis, number, object_, pi, printoptions, promote_types, s_, sctypeDict,
    set_printoptions, seterr, short, signedinteger, single, str_, timedelta64, typecodes, typename,
    ubyte, uint, uint8, uint16, uint32, uint64, uintc, uintp, ulong, ulonglong, unsignedinteger,
    ushort, void,
)  # fmt: skip

// Moving a thread's lanes between memory and registers. Its lanes are the few elements that it
// works on at once, as in a CPU's vector register: say four floats, which one instruction loads.
#pragma once
#include "pg/abi/common.h"
#include "pg/types.cuh"

namespace pg {
// A value as aligned machine words, so that moving it takes the fewest instructions.
template <int bytes> struct alignas(bytes) Word { u32 parts[bytes / 4]; };
template <> struct Word<1> { u8 part; };
template <> struct Word<2> { u16 part; };

// Whole words of at most PG_WORD_BYTES. The address must be aligned to one of them.
template <class T, int count> PG_DEVICE void load_packed(T (&values)[count], const void *from) {
    typedef Word<(sizeof values < PG_WORD_BYTES ? sizeof values : PG_WORD_BYTES)> W;
    W words[sizeof values / sizeof(W)];
#pragma unroll
    for (int i = 0; i < sizeof values / sizeof(W); i++)
        words[i] = static_cast<const W *>(from)[i];
    memcpy(values, words, sizeof values);
}

template <class T, int count> PG_DEVICE void store_packed(void *to, const T (&values)[count]) {
    typedef Word<(sizeof values < PG_WORD_BYTES ? sizeof values : PG_WORD_BYTES)> W;
    W words[sizeof values / sizeof(W)];
    memcpy(words, values, sizeof values);
#pragma unroll
    for (int i = 0; i < sizeof values / sizeof(W); i++)
        static_cast<W *>(to)[i] = words[i];
}

template <class T, bool aligned> PG_DEVICE T load_one(const char *from) {
    if constexpr (aligned)
        return *reinterpret_cast<const T *>(from);
    T value;
    memcpy(&value, from, sizeof value);
    return value;
}

template <bool aligned, class T> PG_DEVICE void store_one(char *to, T value) {
    if constexpr (aligned)
        *reinterpret_cast<T *>(to) = value;
    else
        memcpy(to, &value, sizeof value);
}

// One bit for each of a word's four bytes. The top bit of each byte is set if any of its bits is,
// and one multiplication then gathers the four top bits side by side.
PG_DEVICE u32 nonzero_bytes(u32 word) {
    const u32 high = (word | ((word & 0x7f7f7f7f) + 0x7f7f7f7f)) & 0x80808080;
    return (high >> 7) * 0x01020408 >> 24;
}
} // namespace pg

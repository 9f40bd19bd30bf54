// Values whose types the general kernel learns only from its script, and the way back to types.
// The generated text after this file has a case for each operation and reducer that it knows.
#pragma once
#include "pg/abi/script.h"
#include "pg/math/reducers.cuh"

namespace pg {
template <class T> constexpr u32 words_of = (sizeof(T) + 7) / 8;

// By whole words, since memcpy could not count on their alignment.
template <class T> PG_DEVICE T read_from(const u64 *words) {
    u64 copy[words_of<T>];
#pragma unroll
    for (u32 i = 0; i < words_of<T>; i++)
        copy[i] = words[i];
    T value;
    memcpy((void *)&value, copy, sizeof value);
    return value;
}

template <class T> PG_DEVICE void write_to(u64 *words, const T &value) {
    u64 copy[words_of<T>] = {};
    memcpy(copy, &value, sizeof value);
#pragma unroll
    for (u32 i = 0; i < words_of<T>; i++)
        words[i] = copy[i];
}

// What one operation sees. Its first two arguments are read, and its result is written, outside
// the cases, which keeps each case short and so the compile.
struct Call {
    u64 *cells;
    pg_instruction instruction;
    u64 record, first, second, result;

    template <class T, int number> PG_DEVICE T argument() const {
        const u32 cell = number == 0   ? instruction.first
                         : number == 1 ? instruction.second
                                       : u8(instruction.rest >> 8 * (number & 1));
        if constexpr (sizeof(T) > 8)
            return read_from<T>(cells + cell);
        else
            return bit_cast<T>(number == 0 ? first : number == 1 ? second : cells[cell]);
    }
    template <class T> PG_DEVICE void give(T value) {
        if constexpr (sizeof value > 8) {
            result = bit_cast<u64>(value.real());
            cells[instruction.target + 1] = bit_cast<u64>(value.imag());
        } else {
            u64 word = 0;
            memcpy(&word, &value, sizeof value);
            result = word;
        }
    }
    PG_DEVICE Reporter reporter(int, int) const {
        return {reinterpret_cast<pg_fault *>(record), true};
    }
};

enum Action { EMPTY, TAKE, MERGE, RESULT };

// Empties the reducer `to`, gives it the element `from`, merges the reducer `from` into it, or
// writes that one's result there.
template <template <class> class Kind, class Element, class Result, bool positional>
PG_DEVICE void act(Action action, u64 *to, const u64 *from, i64 position) {
    typedef Kind<decltype(widen(Element()))> Reducer;
    if (action == RESULT)
        return write_to(to, cast<Result>(read_from<Reducer>(from).result()));
    Reducer reducer = action == EMPTY ? Reducer() : read_from<Reducer>(to);
    if (action == MERGE) {
        reducer.merge(read_from<Reducer>(from));
    } else if (action == TAKE) {
        if constexpr (positional)
            reducer.take(widen(read_from<Element>(from)), position);
        else
            reducer.take(widen(read_from<Element>(from)));
    }
    write_to(to, reducer);
}
} // namespace pg

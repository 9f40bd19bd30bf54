// Values whose types the general kernel learns only from its script, and the way back to types.
// The generated text after this file has a case for each operation and reducer that it knows.
#pragma once
#include "pg/abi/script.h"
#include "pg/abi/workspace.h"
#include "pg/math/reducers.cuh"

namespace pg {
// Any element or any reducer, in its first bytes.
struct Any {
    u64 words[PG_REDUCER_BYTES(16) / 8];

    template <class T> static PG_DEVICE Any of(const T &value) {
        static_assert(sizeof value <= sizeof(Any));
        Any any = {};
        memcpy(&any, &value, sizeof value);
        return any;
    }
    template <class T> PG_DEVICE T as() const {
        T value;
        memcpy((void *)&value, words, sizeof value);
        return value;
    }
};

// What one operation sees. Its first two arguments are read, and its result is written, outside
// the cases, which keeps each case short and so the compile.
struct Call {
    u64 *cells;
    pg_instruction instruction;
    u64 record, first, second, result;

    template <class T> PG_DEVICE T argument(int number) const {
        const u32 cell = number == 0   ? instruction.first
                         : number == 1 ? instruction.second
                                       : u8(instruction.rest >> 8 * (number - 2));
        const u64 low = number == 0 ? first : number == 1 ? second : cells[cell];
        return Any{{low, sizeof(T) > 8 ? cells[cell + 1] : 0}}.template as<T>();
    }
    template <class T> PG_DEVICE void give(T value) {
        const Any any = Any::of(value);
        result = any.words[0];
        if constexpr (sizeof value > 8)
            cells[instruction.target + 1] = any.words[1];
    }
    PG_DEVICE Reporter reporter(int, int) const {
        return {reinterpret_cast<pg_fault *>(record), true};
    }
};

enum Action { EMPTY, TAKE, MERGE, RESULT };

// To TAKE, `other` is the element, with its position in the third word.
template <template <class> class Kind, class Element, class Result, bool positional>
PG_DEVICE Any act(Action action, Any own, Any other) {
    typedef Kind<decltype(widen(Element()))> Reducer;
    Reducer reducer = action == EMPTY ? Reducer() : own.as<Reducer>();
    if (action == RESULT)
        return Any::of(cast<Result>(reducer.result()));
    if (action == MERGE) {
        reducer.merge(other.as<Reducer>());
    } else if (action == TAKE) {
        if constexpr (positional)
            reducer.take(widen(other.as<Element>()), i64(other.words[2]));
        else
            reducer.take(widen(other.as<Element>()));
    }
    return Any::of(reducer);
}
} // namespace pg

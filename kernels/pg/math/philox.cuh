// The Philox generators of Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as
// 1, 2, 3" (2011). Each turns a counter and a key into a block of four words, with no state.
#pragma once
#include "pg/types.cuh"

namespace pg::random {
template <class Word> struct Block { Word words[4]; };

PG_DEVICE u32 multiply_wide(u32 a, u32 b, u32 &low) {
    low = a * b;
    return __umulhi(a, b);
}

PG_DEVICE u64 multiply_wide(u64 a, u64 b, u64 &low) {
    low = a * b;
    return __umul64hi(a, b);
}

template <class Word> PG_DEVICE Block<Word> philox(Block<Word> block, Word key0, Word key1) {
    constexpr bool wide = sizeof(Word) == 8;
    constexpr Word multiplier0 = Word(wide ? 0xD2E7470EE14C6C93 : 0xD2511F53);
    constexpr Word multiplier1 = Word(wide ? 0xCA5A826395121157 : 0xCD9E8D57);
    constexpr Word step0 = Word(wide ? 0x9E3779B97F4A7C15 : 0x9E3779B9);
    constexpr Word step1 = Word(wide ? 0xBB67AE8584CAA73B : 0xBB67AE85);
#pragma unroll
    for (int round = 0; round < 10; round++, key0 += step0, key1 += step1) {
        Word low0, low1;
        const Word high0 = multiply_wide(multiplier0, block.words[0], low0);
        const Word high1 = multiply_wide(multiplier1, block.words[2], low1);
        block = {{high1 ^ block.words[1] ^ key0, low1, high0 ^ block.words[3] ^ key1, low0}};
    }
    return block;
}

// The values that one block gave, kept for the thread's next lane. Adjacent lanes hold consecutive
// positions, so most find theirs here; which lane computes a block never changes a value.
template <class T> struct Batch {
    bool filled = false;
    u64 number;
    T values[4];

    // `fill` makes the `count` values of a block from its number, and is the same in every lane.
    template <int count, class Fill> PG_DEVICE T take(u64 position, Fill fill) {
        if (!filled || number != position / count)
            fill(number = position / count, values);
        filled = true;
        // An index that is not a constant would move the values from registers to memory.
        const T first = position & 1 ? values[1] : values[0];
        return count == 4 && position & 2 ? position & 1 ? values[3] : values[2] : first;
    }
};
} // namespace pg::random

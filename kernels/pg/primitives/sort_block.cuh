// A stable merge sort of rows that fit in a block, which takes as many as it has room for.
// Rows are padded to 2**row_bits places. INDICES says whether to store where elements came from.
#pragma once
#include "pg/primitives/sort_keys.cuh"

namespace pg {
constexpr u32 RUN = PG_SORT_RUN, MAX_PLACES = PG_SORT_MAX_SHORT_ROW;

// Skewed, so that threads that are RUN places apart use different banks.
template <class T> struct Places {
    T items[MAX_PLACES + MAX_PLACES / 32 + 1];
    PG_DEVICE T &operator[](u32 place) { return items[place + place / 32]; }
};

// Exchanges only neighbours of one row, which keeps equal keys in order.
PG_DEVICE void sort_run(Key (&keys)[RUN], u32 (&origins)[RUN], u32 row_mask) {
#pragma unroll
    for (u32 step = 0; step < RUN; step++)
#pragma unroll
        for (u32 i = step % 2 + 1; i < RUN; i += 2)
            if ((i & row_mask) && keys[i] < keys[i - 1]) {
                const Key key = keys[i];
                const u32 origin = origins[i];
                keys[i] = keys[i - 1], origins[i] = origins[i - 1];
                keys[i - 1] = key, origins[i - 1] = origin;
            }
}

// Places first..first+RUN-1 of the merge of two sorted neighbours, each `width` long.
PG_DEVICE void merge_run(Places<Key> &all_keys, Places<u16> &all_origins, u32 first, u32 width,
                         Key (&keys)[RUN], u32 (&origins)[RUN]) {
    const u32 begin = first & ~(2 * width - 1), middle = begin + width, before = first - begin;
    u32 low = before > width ? before - width : 0, high = before < width ? before : width;
    while (low < high) { // how many of the places before come from the left
        const u32 guess = (low + high) / 2;
        if (all_keys[begin + guess] <= all_keys[middle + before - 1 - guess])
            low = guess + 1;
        else
            high = guess;
    }
    u32 left = begin + low, right = middle + before - low;
    Key left_key = all_keys[left], right_key = all_keys[right];
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        const bool from_left = right == middle + width || (left < middle && left_key <= right_key);
        const u32 place = from_left ? left++ : right++;
        keys[i] = from_left ? left_key : right_key;
        origins[i] = all_origins[place];
        const Key next = all_keys[place + 1];
        left_key = from_left ? next : left_key;
        right_key = from_left ? right_key : next;
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(pg::MAX_PLACES / pg::RUN)
    pygpu_sort_block(const Bits *__restrict__ from, void *__restrict__ to, pg::i64 rows,
                     pg::u32 length, pg::u32 row_bits, pg::u32 descending) {
    using namespace pg;
    __shared__ Places<Key> all_keys;
    __shared__ Places<u16> all_origins;
    const Order order(descending);
    const u32 row_mask = (1u << row_bits) - 1, first = threadIdx.x * RUN;
    const i64 first_row = i64(blockIdx.x) * (blockDim.x * RUN >> row_bits);
    const auto is_real = [&](u32 place) {
        return (place & row_mask) < length && first_row + (place >> row_bits) < rows;
    };
    const auto row_start = [&](u32 place) { return (first_row + (place >> row_bits)) * length; };
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        const u32 place = i * blockDim.x + threadIdx.x;
        all_keys[place] = order.key(is_real(place) ? from[row_start(place) + (place & row_mask)]
                                                   : order.padding());
    }
    __syncthreads();
    Key keys[RUN];
    u32 origins[RUN];
#pragma unroll
    for (u32 i = 0; i < RUN; i++)
        keys[i] = all_keys[first + i], origins[i] = (first + i) & row_mask;
    sort_run(keys, origins, row_mask);
#pragma unroll 1
    for (u32 width = RUN;; width *= 2) {
#pragma unroll
        for (u32 i = 0; i < RUN; i++)
            all_keys[first + i] = keys[i], all_origins[first + i] = u16(origins[i]);
        __syncthreads();
        if (width > row_mask)
            break;
        merge_run(all_keys, all_origins, first, width, keys, origins);
        __syncthreads();
    }
#pragma unroll
    for (u32 i = 0; i < RUN; i++) {
        const u32 place = i * blockDim.x + threadIdx.x;
        if (!is_real(place))
            continue;
        const i64 row = row_start(place);
        if constexpr (INDICES)
            static_cast<i64 *>(to)[row + (place & row_mask)] = all_origins[place];
        else // keys have lost the sign of a zero and the payload of a NaN
            static_cast<Bits *>(to)[row + (place & row_mask)] = from[row + all_origins[place]];
    }
}

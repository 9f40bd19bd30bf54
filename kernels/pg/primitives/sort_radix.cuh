// One pass of a stable radix sort of long rows, which reads and writes each element once
// (Adinets and Merrill, "Onesweep", 2022). A tile sorts itself by one byte of the keys in shared
// memory, learns from earlier tiles where its elements of each digit go, and stores them in runs.
//
// The text before it defines ITEMS for each thread, INDICES, and Count, which holds a
// row's length with two bits to spare.
#pragma once
#include "pg/primitives/lookback.cuh"
#include "pg/primitives/sort_keys.cuh"

namespace pg {
constexpr u32 THREADS = PG_SORT_RADIX_THREADS, DIGITS = PG_SORT_DIGITS;
constexpr u32 WARPS = THREADS / 32, TILE = THREADS * ITEMS;
// Each tile publishes a status for each digit. It is zero at first, then COUNTED with the number of
// the tile's elements that have the digit, and at last PLACED with where the next tile's run
// starts.
constexpr Count COUNTED = Count(1) << (8 * sizeof(Count) - 2), PLACED = 2 * COUNTED;

// The lanes that hold the same digit. The match instruction is slower, with so many values.
PG_DEVICE u32 lanes_with(u32 digit) {
    u32 lanes = 0;
#ifdef PG_CPU
    const pg_cpu_exchange *all = pg_cpu::state.exchange(~0u, digit);
    for (u32 lane = 0; lane < 32; lane++)
        lanes |= u32(all->values[lane] == digit) << lane;
#else
    lanes = ~0u;
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        u32 alike;
        asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                     "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(bit));
        lanes &= alike;
    }
#endif
    return lanes;
}

// The sum of `value` over earlier digits. All threads call it; the first DIGITS take part.
template <class T> PG_DEVICE T sum_of_lower_digits(T value) {
    __shared__ T totals[DIGITS / 32];
    const u32 warp = threadIdx.x / 32;
    T sum = warp_running_sum(value);
    __syncthreads(); // an earlier call may still be reading
    if (lane_number() == 31 && warp < DIGITS / 32)
        totals[warp] = sum;
    __syncthreads();
#pragma unroll
    for (u32 other = 0; other + 1 < DIGITS / 32; other++)
        sum += other < warp ? totals[other] : 0;
    return sum - value;
}

// Where this tile's run of a digit starts. The row's first tile is only ever PLACED.
PG_DEVICE Count start_of_run(const volatile Count *status, u32 earlier_tiles) {
    constexpr u32 BATCH = 4; // loads in flight
    Count start = 0;
    for (u32 back = 1;;) {
        Count seen[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            seen[i] = back + i <= earlier_tiles ? *(status - u64(back + i) * DIGITS) : 0;
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            if (!seen[i])
                break;
            start += seen[i] % COUNTED;
            back++;
            if (seen[i] & PLACED)
                return start;
        }
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_SORT_RADIX_THREADS, 3)
    pygpu_sort_radix(PG_PARAMETER(pg_radix_pass) pass) {
    using namespace pg;
    __shared__ u32 next_place[WARPS][DIGITS]; // first each warp's counts
    __shared__ Count shift_of[DIGITS];        // from a place in the tile to one in the row
    __shared__ Bits sorted[TILE];
    __shared__ Count sorted_indices[INDICES ? TILE : 1];
    const u32 warp = threadIdx.x / 32, lane = lane_number();
#pragma unroll
    for (u32 i = 0; i < DIGITS / 32; i++)
        next_place[warp][i * 32 + lane] = 0;
    const u32 tile = claim_tile(pass.tiles_claimed), row = tile / pass.tiles_per_row;
    const u32 earlier_tiles = tile - row * pass.tiles_per_row;
    const i64 row_start = row * pass.length, start = i64(earlier_tiles) * TILE;
    const u32 count = pass.length - start < TILE ? u32(pass.length - start) : TILE;
    const Order order(pass.descending);
    const auto digit_of = [&](Bits bits) { return u32(order.key(bits) >> 8 * pass.byte) % DIGITS; };

    const u32 first = warp * 32 * ITEMS + lane;
    const Bits *from = pass.from + row_start + start + first;
    Bits items[ITEMS];
    Count indices[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const bool is_real = first + 32 * i < count;
        items[i] = is_real ? from[32 * i] : order.padding();
        if constexpr (INDICES)
            indices[i] = pass.from_indices && is_real
                             ? pass.from_indices[row_start + start + first + 32 * i]
                             : Count(start) + first + 32 * i;
    }
    __syncwarp();
    u32 digits[(ITEMS + 3) / 4] = {}; // four to a register
#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 digit = digit_of(items[i]);
        digits[i / 4] += digit << 8 * (i % 4);
        atomicAdd(&next_place[warp][digit], 1u);
    }
    __syncthreads();

    // Counts go out before the ranking, so that later tiles seldom have to wait for them.
    const bool has_digit = threadIdx.x < DIGITS;
    volatile Count *status = pass.statuses + u64(tile) * DIGITS + threadIdx.x;
    u32 run_length = 0;
    if (has_digit) {
#pragma unroll
        for (u32 other = 0; other < WARPS; other++)
            run_length += next_place[other][threadIdx.x];
        if (earlier_tiles)
            *status = COUNTED | run_length;
    }
    const u32 run_place = sum_of_lower_digits(run_length);
    if (has_digit) {
        u32 place = run_place;
#pragma unroll
        for (u32 other = 0; other < WARPS; other++) {
            const u32 own = next_place[other][threadIdx.x];
            next_place[other][threadIdx.x] = place;
            place += own;
        }
    }
    if (!earlier_tiles) {
        const Count *counts = pass.counts + (u64(row) * sizeof(Bits) + pass.byte) * DIGITS;
        const Count run_start = sum_of_lower_digits<Count>(has_digit ? counts[threadIdx.x] : 0);
        if (has_digit) {
            *status = PLACED | (run_start + run_length);
            shift_of[threadIdx.x] = run_start - run_place;
        }
    }
    __syncthreads();

#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 digit = (digits[i / 4] >> 8 * (i % 4)) % DIGITS, alike = lanes_with(digit);
        const u32 place = next_place[warp][digit] + __popc(alike & ((1u << lane) - 1));
        __syncwarp();
        if (alike >> lane == 1)
            next_place[warp][digit] = place + 1;
        __syncwarp();
        sorted[place] = items[i];
        if constexpr (INDICES)
            sorted_indices[place] = indices[i];
    }
    if (has_digit && earlier_tiles) {
        const Count run_start = start_of_run(status, earlier_tiles);
        *status = PLACED | (run_start + run_length);
        shift_of[threadIdx.x] = run_start - run_place;
    }
    __syncthreads();

#pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 place = i * THREADS + threadIdx.x;
        if (place >= count)
            break;
        const Bits bits = sorted[place];
        const Count at = shift_of[digit_of(bits)] + place;
        if (!INDICES || pass.to)
            (pass.to + row_start)[at] = bits;
        if (INDICES && pass.to)
            (static_cast<Count *>(pass.to_indices) + row_start)[at] = sorted_indices[place];
        else if (INDICES)
            (static_cast<i64 *>(pass.to_indices) + row_start)[at] = sorted_indices[place];
    }
}

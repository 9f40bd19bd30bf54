// A rank filter over planes. The blockDim.y threads of a column share one result, and each has
// WORDS of its footprint. The text before it defines those, and Element, Bits and Count.
// src/engine/ranks/ranks.h defines the terms.
#pragma once

#include "pg/boundary.cuh"
#include "pg/combine.cuh"
#include "pg/ranks/plane_layout.cuh"

namespace pg {
// The 32 bits of a plane from this position on.
PG_DEVICE u32 bits_at(const pg_planes_call &call, int plane, Count position) {
    const u32 *words = word_of(call, plane, wrapping<Count>(position) / 32);
    return __funnelshift_r(__ldg(words), __ldg(words + PG_PLANES_TOGETHER), u32(position));
}

PG_DEVICE Bits element_of(Key key) {
    if constexpr (is_float<Element>)
        return Bits(key ^ (key & Order::SIGN ? Order::SIGN : Order::ALL));
    else
        return Bits(key ^ (is_signed<Element> ? Order::SIGN : 0));
}

template <class T> PG_DEVICE T total_in_column(T value) {
    return blockDim.y == 1 ? value : combine<true, true>(value, [](T a, T b) { return a + b; });
}

// Clears the highest bit that is set, and returns its number.
PG_DEVICE int take_highest(Key &bits) {
    const int highest = sizeof bits == 8 ? 63 - __clzll(bits) : 31 - __clz(bits);
    bits ^= Key(1) << highest;
    return highest;
}

// Among the threads that have to keep in step.
PG_DEVICE bool holds_for_any(bool condition) {
    return blockDim.y == 1 ? __any_sync(~0u, condition) : __syncthreads_or(condition);
}

// Out of line, as few windows need it and each word would have a copy.
__noinline__ __device__ Count from_outside(int rule, Count coordinate, Count extent) {
    return position_within(pg_boundary(rule), coordinate, extent);
}

// A thread's part of a window.
struct Window {
    Count positions[WORDS];
    u32 candidates[WORDS]; // the elements whose keys start with the bits that have been found

    // Of the table, for one of this thread's words. Those past its end have no bits.
    static PG_DEVICE int entry(const pg_planes_call &call, int row, int word) {
        const int column = word * blockDim.y + threadIdx.y;
        return column < call.words ? __ldg(call.table + row * call.words + column) : 0;
    }

    PG_DEVICE Window(const pg_planes_call &call, Count line, Count along) {
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            candidates[i] = entry(call, 0, i);
            positions[i] = 0;
        }
        Count stride = call.pitch;
        for (int axis = call.axis_count; axis--;) {

            const bool is_lines_axis = axis == call.axis;
            const Count extent = is_lines_axis ? call.pitch : call.extents[axis];
            const Count own = is_lines_axis ? along : line % extent;
            const Count step = is_lines_axis ? 1 : stride;
            int offsets[WORDS]; // all loaded first, as no load could start before the last branch
#pragma unroll
            for (int i = 0; i < WORDS; i++)
                offsets[i] = entry(call, axis + 1, i);
#pragma unroll
            for (int i = 0; i < WORDS; i++) {
                Count coordinate = own + offsets[i];
                if (coordinate < 0 || coordinate >= extent)
                    coordinate = from_outside(call.rule, coordinate, extent);
                positions[i] =
                    (positions[i] | coordinate) < 0 ? -1 : positions[i] + coordinate * step;
            }
            if (!is_lines_axis)
                line /= extent, stride *= extent;
        }
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            positions[i] = positions[i] < 0 ? stride : positions[i];
    }

    PG_DEVICE u32 count() const {
        u32 total = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            total += __popc(candidates[i]);
        return total_in_column(total);
    }

    // Where the only candidate is.
    PG_DEVICE Count sole_position() const {
        Count position = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            position = candidates[i] ? positions[i] + __ffs(candidates[i]) - 1 : position;
        return total_in_column(position);
    }

    // Finds the next bit of the key that has this rank among the `count` candidates.
    PG_DEVICE bool narrow(const pg_planes_call &call, int plane, u32 &rank, u32 &count) {
        u32 bits[WORDS], zeros = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            bits[i] = bits_at(call, plane, positions[i]);
            zeros += __popc(candidates[i] & ~bits[i]);
        }
        zeros = total_in_column(zeros);
        const bool is_one = rank >= zeros;
        rank -= is_one ? zeros : 0;
        count = is_one ? count - zeros : zeros;
        const u32 flip = is_one ? 0 : ~0u;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            candidates[i] &= bits[i] ^ flip;
        return is_one;
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, WORDS <= 32 ? 2 : 1)
    pygpu_rank_planes(PG_PARAMETER(pg_planes_call) call) {
    using namespace pg;
    // Threads past the end repeat the last result, so that all reach the barriers.
    Count number = Count(blockIdx.x) * blockDim.x + threadIdx.x;
    number = number < call.size ? number : call.size - 1;
    const Count length = call.length, line = number / length, along = number - line * length;
    Window window(call, line, along);
    u32 rank = call.rank, count = window.count();
    // Most data leave many bits the same everywhere, such as the low ones of a float that was a
    // byte.
    Key unknown = *reinterpret_cast<const Key *>(call.varying);
    Key key = Order(false).key(first_element(call)) & ~unknown;
#pragma unroll 1
    while (unknown && holds_for_any(count > 1)) {
        const int plane = take_highest(unknown);
        key |= Key(window.narrow(call, plane, rank, count)) << plane;
    }
    // Different numbers soon leave one candidate, whose other bits can simply be read.
    for (const Count position = unknown ? window.sole_position() : 0; unknown;) {
        const int plane = take_highest(unknown);
        key |= Key(bits_at(call, plane, position) & 1) << plane;
    }
    const Count step = call.step, outer = line / step;
    if (threadIdx.y == 0)
        static_cast<Bits *>(call.to)[(outer * length + along) * step + (line - outer * step)] =
            element_of(key);
}

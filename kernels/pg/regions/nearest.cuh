// The first pass of a distance transform: for each element, the offset along its column to the
// nearest zero, the earlier of two that are as near. A column without any gets the greatest i16.
//
// A block packs whole columns into words of ROWS bits, and a thread takes LANES adjacent columns.
// The text before it defines both.
#pragma once
#include "pg/abi/distances.h"
#include "pg/lanes.cuh"

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS)
    pygpu_nearest(const pg::u8 *__restrict__ mask, pg::i16 *__restrict__ out, int rows,
                  pg::i64 columns) {
    using namespace pg;
    constexpr int FAR = 1 << 20, NONE = 0x7fff;
    __shared__ __align__(16) u32 zeros[PG_NEAREST_WORDS / LANES][LANES];
    const i64 column = (i64(blockIdx.x) * blockDim.x + threadIdx.x) * LANES;
    const int words = column < columns ? (rows + ROWS - 1) / ROWS : 0;
    const auto zeros_in = [&](int word) { return zeros[word * blockDim.x + threadIdx.x]; };
    for (int word = threadIdx.y; word < words; word += blockDim.y) {
        u32 bits[LANES] = {};
        const u8 *from = mask + ROWS * word * columns + column;
#pragma unroll 16
        for (int i = 0; i < ROWS; i++, from += columns) {
            u8 bytes[LANES];
            memset(bytes, 1, LANES);
            if (ROWS * word + i < rows)
                load_packed(bytes, from);
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                bits[lane] |= u32(!bytes[lane]) << i;
        }
        store_packed(zeros_in(word), bits);
    }
    __syncthreads();

    for (int word = threadIdx.y; word < words; word += blockDim.y) {
        // The rows of the nearest zeros before and after the word, counted from its first.
        int above[LANES], below[LANES];
        u32 bits[LANES], other[LANES];
        load_packed(bits, zeros_in(word));
#pragma unroll
        for (int step = -1; step <= 1; step += 2) {
            int found[LANES], missing = LANES;
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                found[lane] = step * FAR;
            for (int at = word + step; missing && u32(at) < words; at += step) {
                load_packed(other, zeros_in(at));
#pragma unroll
                for (int lane = 0; lane < LANES; lane++)
                    if (other[lane] && found[lane] == step * FAR) {
                        const int bit = step < 0 ? 31 - __clz(other[lane]) : __ffs(other[lane]) - 1;
                        found[lane] = ROWS * (at - word) + bit;
                        missing--;
                    }
            }
            memcpy(step < 0 ? above : below, found, sizeof found);
        }
        i16 *to = out + ROWS * word * columns + column;
#pragma unroll 4
        for (int i = 0; i < ROWS && ROWS * word + i < rows; i++, to += columns) {
            i16 offsets[LANES];
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const u32 ahead = bits[lane] >> i;
                above[lane] = ahead & 1 ? i : above[lane];
                const int up = i - above[lane], down = ahead ? __ffs(ahead) - 1 : below[lane] - i;
                offsets[lane] = up <= down && up < NONE ? -up : down < NONE ? down : NONE;
            }
            store_packed(to, offsets);
        }
    }
}

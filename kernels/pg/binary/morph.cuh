// Packs bytes into a bitmap, erodes and dilates it, and unpacks it. The text before it defines
// Count, which is unsigned, and IS_FUSED. src/engine/binary/binary.h defines the terms.
#pragma once
#include "pg/abi/binary.h"
#include "pg/fused/positions.cuh"
#include "pg/primitives/packed_bits.cuh"

namespace pg {
constexpr u32 WARP = PG_WARP_THREADS;

PG_DEVICE u32 lowest_bits(u32 count) { return ~0u >> (32 - count); }

// A place's number in one layout, as its number in another. If that lacks it, as that of the next.
struct Place {
    Count number, along;   // `along` is its coordinate on the last axis
    bool is_inside = true; // on the other axes

    PG_DEVICE Place(Count given, const pg_morph_length *from, const pg_morph_length *to, int axes) {
        int axis = axes - 1;
        along = take(given, from, axis);
        Count stride = to[axis].value;
        number = along < stride ? along : stride;
#pragma unroll 1
        while (axis--) {
            const Count coordinate = take(given, from, axis);
            const Count length = to[axis].value;
            is_inside &= coordinate < length;
            number = coordinate < length ? number + coordinate * stride : length * stride;
            stride *= length;
        }
    }

    // Divides the coordinate along an axis off a number. The first axis takes all that is left.
    static PG_DEVICE Count take(Count &number, const pg_morph_length *lengths, int axis) {
        if (!axis)
            return number;
        const pg_morph_length &given = lengths[axis];
        const Divisor<Count> length{Count(given.value), Count(given.magic), Count(given.shift)};
        const Count whole = number;
        number = length.quotient(whole);
        return whole - number * length.value;
    }
};

struct Morph {
    const pg_morph_call &call;
    u32 *bitmaps;
    Count start; // the stretch's first word, which may be before the array's and so wrap around
    const Count span = call.span;
    const Count extent = call.extents[call.axis_count - 1].value;
    const Count pitch = call.pitches[call.axis_count - 1].value;

    PG_DEVICE u32 *bitmap_after(int phase) const { return bitmaps + (phase & 1) * span; }
    PG_DEVICE u32 *changeable() const { return bitmaps + 2 * span; }

    PG_DEVICE void pack(Count number) const {
        const Count word = start + number;
        const bool is_beyond = word >= Count(call.words);
        if (is_beyond)
            bitmap_after(1)[number] = call.border;
        u32 bits = 0, inside = 0, unmasked = 0;
        for (Count done = 0; done < 32 && !is_beyond;) { // once for each row that the word meets
            const Place place(32 * word + done, call.pitches, call.extents, call.axis_count);
            if (place.is_inside && place.along < extent) {
                const u32 count =
                    extent - place.along < 32 - done ? extent - place.along : 32 - done;
                bits |= packed_bits(call.from, call.size, place.number, count) << done;
                inside |= lowest_bits(count) << done;
                if (call.mask)
                    unmasked |= packed_bits(call.mask, call.size, place.number, count) << done;
            }
            done += place.along < pitch ? pitch - place.along : 32;
        }
        bitmap_after(0)[number] = bits | (call.border & ~inside);
        changeable()[number] = call.mask ? unmasked : inside;
    }

    // Runs of one length are joined first, as the 64 bits from the start of each. Then one erosion
    // along the row serves them all, and it doubles its length at each turn.
    PG_DEVICE void erode(u32 (&kept)[PG_MORPH_WORDS], const u32 *source, bool dilates) const {
        const int *starts = call.runs, *codes = starts + call.run_count;
        u32 any_kept = ~0u;
        for (int i = 0; i < call.run_count && any_kept;) {
            const int signed_length = __ldg(codes + i) >> 5, length = abs(signed_length);
            const u32 flip = dilates || signed_length < 0 ? ~0u : 0;
            u32 low[PG_MORPH_WORDS], high[PG_MORPH_WORDS];
#pragma unroll
            for (int k = 0; k < PG_MORPH_WORDS; k++)
                low[k] = high[k] = ~0u;
#pragma unroll 1
            for (; i < call.run_count && __ldg(codes + i) >> 5 == signed_length; i++) {
                int start = __ldg(starts + i), shift = __ldg(codes + i) & 31;
                if (dilates) {
                    shift = 1 - length - shift;
                    start = (shift >> 5) - start;
                }
                const u32 *at = source + start;
                if (length == 1 && !shift) {
#pragma unroll
                    for (int k = 0; k < PG_MORPH_WORDS; k++)
                        low[k] &= at[k * WARP] ^ flip;
                    continue;
                }
#pragma unroll
                for (int k = 0; k < PG_MORPH_WORDS; k++) {
                    const u32 *words = at + k * WARP;
                    low[k] &= __funnelshift_r(words[0], words[1], shift) ^ flip;
                    high[k] &= __funnelshift_r(words[1], words[2], shift) ^ flip;
                }
            }
#pragma unroll 1
            for (int done = 1; done < length; done *= 2) {
                const int more = length - done < done ? length - done : done;
#pragma unroll
                for (int k = 0; k < PG_MORPH_WORDS; k++) {
                    low[k] &= __funnelshift_r(low[k], high[k], more);
                    high[k] &= high[k] >> more;
                }
            }
            any_kept = 0;
#pragma unroll
            for (int k = 0; k < PG_MORPH_WORDS; k++)
                any_kept |= kept[k] &= low[k];
        }
    }

    PG_DEVICE void step(int phase, Count first) const {
        const u32 *source = bitmap_after(phase - 1) + first;
        const bool dilates = phase > call.stage_ends[0] && phase <= call.stage_ends[1];
        u32 kept[PG_MORPH_WORDS], changes[PG_MORPH_WORDS], old[PG_MORPH_WORDS];
#pragma unroll
        for (int k = 0; k < PG_MORPH_WORDS; k++) {
            kept[k] = ~0u;
            changes[k] = (changeable() + first)[k * WARP];
            old[k] = source[k * WARP];
        }
        erode(kept, source, dilates);
#pragma unroll
        for (int k = 0; k < PG_MORPH_WORDS; k++)
            (bitmap_after(phase) + first)[k * WARP] =
                ((dilates ? ~kept[k] : kept[k]) & changes[k]) | (old[k] & ~changes[k]);
    }

    // The number of the elements that lie before this word.
    PG_DEVICE Count elements_before(Count word) const {
        return word < Count(call.words)
                   ? Place(32 * word, call.pitches, call.extents, call.axis_count).number
                   : Count(call.size);
    }

    // These elements are within an aligned 16.
    PG_DEVICE void unpack(int phase, Count first, u32 wanted) const {
        u32 bits = 0, parts[4];
        for (u32 done = 0, count; done < wanted; done += count) {
            const Place place(first + done, call.extents, call.pitches, call.axis_count);
            const u32 *at = bitmap_after(phase - 1) + (place.number / 32 - start);
            count = extent - place.along < 32 ? extent - place.along : 32;
            bits |= (__funnelshift_r(at[0], at[1], u32(place.number)) & lowest_bits(count)) << done;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            parts[i] = (bits >> 4 * i & 15) * 0x00204081 & 0x01010101;
        if (wanted == PG_WORD_BYTES && u64(call.to) % PG_WORD_BYTES == 0)
            store_packed(call.to + first, parts);
        else
#pragma unroll 1
            for (u32 i = 0; i < wanted; i++)
                call.to[first + i] = bits >> i & 1;
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(IS_FUSED ? PG_MAX_BLOCK_THREADS : PG_BLOCK_THREADS)
    pygpu_morph(PG_PARAMETER(pg_morph_call) call) {
    using namespace pg;
    __shared__ u32 shared[IS_FUSED ? PG_MORPH_BITMAPS * PG_MORPH_SHARED_SPAN : 1];
    const Count own_start = IS_FUSED ? blockIdx.x * Count(call.own) : 0, guard = call.guard;
    const Morph morph{call, IS_FUSED ? shared : call.bitmaps, own_start - Count(call.halo)};
    const Count thread = (IS_FUSED ? 0 : Count(blockIdx.x) * blockDim.x) + threadIdx.x;
    const int steps = call.stage_ends[PG_MORPH_STAGES - 1];
    // Calls work(i) for each i below the count. Unless they are fused, each has its thread.
    const auto for_each = [&](Count count, auto work) {
#pragma unroll 1
        for (Count i = thread; i < count; i = IS_FUSED ? i + blockDim.x : count)
            work(i);
        if (IS_FUSED)
            __syncthreads();
    };
    const int first = IS_FUSED ? 0 : call.phase, last = IS_FUSED ? steps + 1 : call.phase;
    if (first == 0)
        for_each(morph.span, [&](Count i) { morph.pack(i); });
    for (int phase = first ? first : 1; phase <= last && phase <= steps; phase++)
        for_each((morph.span - 2 * guard) / PG_MORPH_WORDS, [&](Count i) {
            morph.step(phase, guard + i / WARP * WARP * PG_MORPH_WORDS + i % WARP);
        });
    if (last > steps) {
        const Count low = IS_FUSED ? morph.elements_before(own_start) : 0;
        const Count high = IS_FUSED ? morph.elements_before(own_start + call.own) : call.size;
        const Count aligned = low - low % PG_WORD_BYTES;
        for_each((high - aligned + PG_WORD_BYTES - 1) / PG_WORD_BYTES, [&](Count i) {
            const Count start = aligned + i * PG_WORD_BYTES, from = i ? start : low;
            morph.unpack(last, from,
                         (high - start < PG_WORD_BYTES ? high : start + PG_WORD_BYTES) - from);
        });
    }
}

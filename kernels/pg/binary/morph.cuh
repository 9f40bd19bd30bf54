// Packs bytes into a bitmap, erodes and dilates it, and unpacks it. The text before it defines
// Count, which is unsigned. src/engine/binary/binary.h defines the terms.
#pragma once
#include "pg/abi/binary.h"
#include "pg/lanes.cuh"

namespace pg {
PG_DEVICE u32 lowest_bits(u32 count) { return ~0u >> (32 - count); }

// A bit for each of `count` bytes, from 1 to 32, that is not zero. It loads the aligned 16-byte
// words that they lie in, which cannot reach into another page.
PG_DEVICE u32 truths_of(const u8 *bytes, u32 count) {
    const u32 skipped = u64(bytes) % PG_WORD_BYTES;
    u64 bits = 0;
    u32 parts[3][4] = {};
#pragma unroll
    for (u32 i = 0; i < 3; i++)
        if (i * PG_WORD_BYTES < skipped + count)
            load_packed(parts[i], bytes - skipped + i * PG_WORD_BYTES);
#pragma unroll
    for (u32 i = 0; i < 12; i++)
        bits |= u64(nonzero_bytes(parts[i / 4][i % 4])) << 4 * i;
    return u32(bits >> skipped) & lowest_bits(count);
}

// An element's number in one layout, as its number in another.
struct Place {
    Count number = 0, along; // `along` is its coordinate on the last axis
    bool is_inside = true;   // on the other axes

    PG_DEVICE Place(Count given, const i64 *from, const i64 *to, int axis_count) {
        Count stride = 1;
#pragma unroll 1
        for (int axis = axis_count - 1; axis >= 0; stride *= Count(to[axis--])) {
            const Count rest = axis ? given / Count(from[axis]) : 0;
            const Count coordinate = given - rest * Count(from[axis]);
            if (axis == axis_count - 1)
                along = coordinate;
            else
                is_inside &= coordinate < Count(to[axis]);
            number += coordinate * stride;
            given = rest;
        }
    }
};

struct Morph {
    const pg_morph_call &call;
    const Count words = call.words, guard = call.guard_words;
    const Count extent = call.extents[call.axis_count - 1];
    const Count pitch = call.pitches[call.axis_count - 1];

    PG_DEVICE u32 *bitmap_after(int phase) const {
        return call.bitmaps + guard + phase % 2 * (words + 2 * guard);
    }
    PG_DEVICE u32 *changeable() const { return call.bitmaps + 2 * (words + 2 * guard); }

    // Here words count from the start of the guard.
    PG_DEVICE void pack(Count guarded_word) const {
        const Count word = guarded_word - guard;
        if (word >= words) {
            (bitmap_after(0) - guard)[guarded_word] = call.border;
            (bitmap_after(1) - guard)[guarded_word] = call.border;
            return;
        }
        u32 bits = 0, inside = 0, unmasked = 0;
        for (Count done = 0; done < 32;) { // once for each row that the word meets
            const Place place(32 * word + done, call.pitches, call.extents, call.axis_count);
            if (place.is_inside && place.along < extent) {
                const u32 count =
                    extent - place.along < 32 - done ? extent - place.along : 32 - done;
                bits |= truths_of(call.from + place.number, count) << done;
                inside |= lowest_bits(count) << done;
                if (call.mask)
                    unmasked |= truths_of(call.mask + place.number, count) << done;
            }
            done += place.along < pitch ? pitch - place.along : 32;
        }
        bitmap_after(0)[word] = bits | (call.border & ~inside);
        changeable()[word] = call.mask ? unmasked : inside;
    }

    // Runs of one length are joined first, as the 64 bits from the start of each. Then one erosion
    // along the row serves them all, and it doubles its length at each turn.
    template <bool dilates> PG_DEVICE u32 eroded(const u32 *source) const {
        u32 kept = ~0u, low = ~0u, high = ~0u;
        int code = call.run_count ? __ldg(call.runs + call.run_count) : 0;
#pragma unroll 1
        for (int i = 0; i < call.run_count && kept; i++) {
            const int signed_length = code >> 5, length = abs(signed_length);
            const u32 flip = dilates || signed_length < 0 ? ~0u : 0;
            int start = __ldg(call.runs + i), shift = code & 31;
            if (dilates) {
                shift = 1 - length - shift;
                start = (shift >> 5) - start;
            }
            code = i + 1 < call.run_count ? __ldg(call.runs + call.run_count + i + 1) : 0;
            const u32 *at = source + start;
            const u32 first = at[0], second = at[1];
            low &= __funnelshift_r(first, second, shift) ^ flip;
            if (length > 1)
                high &= __funnelshift_r(second, at[2], shift) ^ flip;
            if (code >> 5 == signed_length)
                continue;
#pragma unroll 1
            for (int done = 1; done < length; done *= 2) {
                const int more = length - done < done ? length - done : done;
                low &= __funnelshift_r(low, high, more);
                high &= high >> more;
            }
            kept &= low;
            low = high = ~0u;
        }
        return kept;
    }

    PG_DEVICE void step(int phase, Count word) const {
        const u32 *source = bitmap_after(phase - 1) + word;
        const u32 changes = changeable()[word], old = *source;
        const bool dilates = phase > call.stage_ends[0] && phase <= call.stage_ends[1];
        const u32 result = dilates ? ~eroded<true>(source) : eroded<false>(source);
        bitmap_after(phase)[word] = (result & changes) | (old & ~changes);
    }

    // The 16 elements from this one on, or those that are left.
    PG_DEVICE void unpack(int phase, Count first) const {
        const Count left = Count(call.size) - first;
        const u32 wanted = left < PG_WORD_BYTES ? left : PG_WORD_BYTES;
        u32 bits = 0, parts[4];
        for (u32 done = 0, count; done < wanted; done += count) {
            const Place place(first + done, call.extents, call.pitches, call.axis_count);
            const u32 *at = bitmap_after(phase - 1) + place.number / 32;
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

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS, 2)
    pygpu_morph(PG_PARAMETER(pg_morph_call) call) {
    using namespace pg;
    const Morph morph{call};
    const Count thread = Count(blockIdx.x) * blockDim.x + threadIdx.x;
    const Count threads = Count(gridDim.x) * blockDim.x;
    for (int phase = call.first_phase; phase <= call.last_phase; phase++) {
        if (phase > call.first_phase)
            __syncthreads();
        if (phase == 0)
            for (Count word = thread; word < morph.words + 2 * morph.guard; word += threads)
                morph.pack(word);
        else if (phase <= call.stage_ends[PG_MORPH_STAGES - 1])
            for (Count word = thread; word < morph.words; word += threads)
                morph.step(phase, word);
        else
            for (Count i = thread; i * PG_WORD_BYTES < Count(call.size); i += threads)
                morph.unpack(phase, i * PG_WORD_BYTES);
    }
}

// Packing a mask of bytes into bits.
#pragma once
#include "pg/lanes.cuh"

namespace pg {
// A bit for each of `count` bytes, up to 32. It loads the aligned 16 bytes that they lie in, if
// those are all within the array.
PG_DEVICE u32 packed_bits(const u8 *mask, i64 size, i64 start, u32 count) {
    const u32 skipped = u64(mask + start) % 16;
    u64 bits = 0;
    if (start >= skipped && start - skipped + (skipped + count + 15) / 16 * 16 <= size) {
#pragma unroll
        for (u32 part = 0; part < 48; part += 16) {
            u32 words[4] = {};
            if (part < skipped + count)
                load_packed(words, mask + start - skipped + part);
            u32 sixteen = 0;
#pragma unroll
            for (int i = 0; i < 4; i++)
                sixteen |= nonzero_bytes(words[i]) << 4 * i;
            bits |= u64(sixteen) << part;
        }
        return u32(bits >> skipped) & ~0u >> (32 - count);
    }
#pragma unroll 1
    for (u32 i = 0; i < count; i++)
        bits |= u64(mask[start + i] != 0) << i;
    return u32(bits);
}
} // namespace pg

// A scan of dense rows of any one length, in a single pass.
//
// `Scan` has the types In, Value and Out, the conversions `read` and `write`, an associative
// `join`, and says whether there is just ONE_ROW; if so it may be EXCLUSIVE, starting from
// `neutral`. Tiles ignore the rows' boundaries. An element's depth in its row tells which partial
// results belong to it, so no identity is needed and no flag travels with the values.
//
// A sum of floats is MONOTONIC: despite rounding, no result steps against its element's sign, and
// a zero repeats the result before it. Every level (chunk, pairs of lane groups, rounds, warps and
// the levels of the look-back) scans its parts alone, and then adds to each value of a part the
// last result before that part, say t. Within the part, rounding t + v keeps the order and the ties
// of the values v. Across its start, the results are t and t + x for the element x. So the property
// passes from each level to the next, provided that each value takes these terms one by one, the
// nearest first. Other scans save joins by combining the terms beforehand.
#pragma once
#include "pg/lanes.cuh"
#include "pg/primitives/lookback.cuh"

namespace pg {
template <class Scan> struct RowScan {
    typedef typename Scan::In In;
    typedef typename Scan::Value Value;
    typedef typename Scan::Out Out;
    // A chunk is the adjacent elements that a thread loads at once, and in each round a warp takes
    // 32 adjacent chunks. For floats that is 8 rounds of 4 each: a warp spans 1024, and a tile
    // 8192.
    static constexpr u32 BYTES = sizeof(Value);
    static constexpr u32 CHUNK = BYTES == 8 || (BYTES == 16 && sizeof(Out) == 8) ? 2
                                 : 4 % BYTES                                     ? 1
                                                                                 : 4;
    static constexpr u32 ROUNDS = PG_SCAN_VALUES(BYTES) / CHUNK;
    static constexpr u32 WARP_SPAN = 32 * CHUNK * ROUNDS, TILE = TILE_WARPS * WARP_SPAN;

    u32 count;        // of the tile's elements
    u32 head, period; // within the tile, rows start at head, head + period, ...
    u32 inverse;      // about 2**31 / period, for dividing by multiplying
    Value values[ROUNDS][CHUNK];

    static PG_DEVICE u32 warp_start() { return threadIdx.x / 32 * WARP_SPAN; }
    static PG_DEVICE u32 place(u32 round) {
        return warp_start() + (round * 32 + lane_number()) * CHUNK;
    }
    // The number of elements before this one in its row, or TILE if the row began in another tile.
    PG_DEVICE u32 depth(u32 at) const {
        return Scan::ONE_ROW || at < head ? TILE
                                          : at - head - __umulhi(2 * (at - head), inverse) * period;
    }

    PG_DEVICE void load(const In *from, bool packed) {
        if constexpr (CHUNK > 1)
            if (packed) {
#pragma unroll
                for (u32 round = 0; round < ROUNDS; round++) {
                    In chunk[CHUNK];
                    load_packed(chunk, from + place(round));
#pragma unroll
                    for (u32 i = 0; i < CHUNK; i++)
                        values[round][i] = Scan::read(chunk[i]);
                }
                return;
            }
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++)
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++) { // past the end, repeat a value that `join` can take
                const u32 at = place(round) + i;
                values[round][i] = Scan::read(from[at < count ? at : warp_start()]);
            }
    }

    PG_DEVICE void store(Out *to, bool packed) const {
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            Out chunk[CHUNK];
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++)
                chunk[i] = Scan::write(values[round][i]);
            if constexpr (CHUNK > 1)
                if (packed) {
                    store_packed(to + place(round), chunk);
                    continue;
                }
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++)
                if (place(round) + i < count)
                    to[place(round) + i] = chunk[i];
        }
    }

    // These two take each lane's scanned chunk, and bring in the lanes before it and the `carry` of
    // earlier rounds. Here only the chunks' last values go through the steps.
    static PG_DEVICE void extend_through_last(Value (&chunk)[CHUNK], const u32 (&depths)[CHUNK],
                                              bool has_carry, const Value &carry) {
        Value &last = chunk[CHUNK - 1];
        const u32 lane = lane_number();
        const u32 in_row = depths[CHUNK - 1] / CHUNK, reach = in_row < lane ? in_row : lane;
#pragma unroll
        for (u32 distance = 1; distance < 32; distance *= 2) {
            const Value earlier = from_lane(last, lane - distance);
            if (reach >= distance)
                last = Scan::join(earlier, last);
        }
        if (has_carry && in_row > lane)
            last = Scan::join(carry, last);
        const Value neighbour = from_lane(last, lane - 1);
#pragma unroll
        for (u32 i = 0; i + 1 < CHUNK; i++)
            if ((has_carry || lane > 0) && depths[i] > i)
                chunk[i] = Scan::join(lane ? neighbour : carry, chunk[i]);
    }

    // Here every value takes every term. Adding -0 changes nothing, and so stands for no term.
    static PG_DEVICE void extend_each(Value (&chunk)[CHUNK], const u32 (&depths)[CHUNK],
                                      bool has_carry, const Value &carry) {
        const u32 lane = lane_number();
        const auto is_open = [&](u32 i) { return depths[i] > i; }; // its row began before the chunk
        Value extended[CHUNK];
#pragma unroll
        for (u32 i = 0; i < CHUNK; i++)
            extended[i] = chunk[i];
        const auto add = [&](const Value &term, bool wanted, u32 lanes_between) {
            const Value own = wanted && depths[0] > lanes_between * CHUNK ? term : Value(-0.0);
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++)
                extended[i] += own;
            chunk[CHUNK - 1] = is_open(CHUNK - 1) ? extended[CHUNK - 1] : chunk[CHUNK - 1];
        };
#pragma unroll
        for (u32 half = 1; half < 32; half *= 2)
            add(from_lane(chunk[CHUNK - 1], half - 1, 2 * half), lane & half, lane % half);
        if (has_carry)
            add(carry, true, lane);
#pragma unroll
        for (u32 i = 0; i + 1 < CHUNK; i++)
            chunk[i] = is_open(i) ? extended[i] : chunk[i];
    }

    // Scans the warp's span by itself, and returns its last value.
    PG_DEVICE Value scan_warp() {
        Value carry = values[0][0];
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            Value(&chunk)[CHUNK] = values[round];
            u32 depths[CHUNK];
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++) {
                depths[i] = depth(place(round) + i);
                if (i > 0 && depths[i] > 0)
                    chunk[i] = Scan::join(chunk[i - 1], chunk[i]);
            }
            if constexpr (Scan::MONOTONIC)
                extend_each(chunk, depths, round > 0, carry);
            else
                extend_through_last(chunk, depths, round > 0, carry);
            carry = from_lane(chunk[CHUNK - 1], 31);
        }
        return carry;
    }

    // The value at the end of the tile's first `warps` spans, from their own last values.
    PG_DEVICE Value join_warps(const Words<Value> *totals, u32 warps) const {
        Value sum, next;
        totals[0].copy_to(sum);
#pragma unroll
        for (u32 warp = 1; warp < TILE_WARPS; warp++)
            if (warp < warps) {
                totals[warp].copy_to(next);
                sum = depth((warp + 1) * WARP_SPAN - 1) >= WARP_SPAN ? Scan::join(sum, next) : next;
            }
        return sum;
    }

    // Joins `prefix` to the values of the row that was under way when this warp's span began.
    PG_DEVICE void add_to_open_row(const Value &prefix) {
        const u32 start = warp_start(), before = depth(start);
        const u32 end = start < head ? head : before ? start + period - before : start;
        const i32 room = i32(end - place(0));
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++)
#pragma unroll
            for (u32 i = 0; i < CHUNK; i++)
                if (Scan::ONE_ROW || i32(round * 32 * CHUNK + i) < room)
                    values[round][i] = Scan::join(prefix, values[round][i]);
    }

    // Makes the scan exclusive: each value moves one place on, and `carry` becomes the warp's
    // first.
    PG_DEVICE void shift_in(Value carry) {
#pragma unroll
        for (u32 round = 0; round < ROUNDS; round++) {
            const Value neighbour = from_lane(values[round][CHUNK - 1], lane_number() - 1);
#pragma unroll
            for (u32 i = CHUNK - 1; i > 0; i--)
                values[round][i] = values[round][i - 1];
            values[round][0] = lane_number() ? neighbour : carry;
            carry = neighbour;
        }
    }

    PG_DEVICE void run(const In *from, Out *to, i64 size, i64 length, Progress<Value> progress) {
        __shared__ Words<Value> totals[TILE_WARPS];
        const u32 tile = progress.claim(), warp = threadIdx.x / 32;
        const i64 start = i64(tile) * TILE, before = Scan::ONE_ROW ? start : start % length;
        count = size - start < TILE ? u32(size - start) : TILE;
        const bool packed = count == TILE && (u64(from) | u64(to)) % 16 == 0;
        const bool has_work = warp_start() < count;
        if (has_work)
            load(from + start, packed);
        prefetch_later_tile(from, start, TILE, size);
        head = !before ? 0 : length - before < TILE ? u32(length - before) : TILE;
        period = length < TILE ? u32(length) : TILE;
        inverse = (1u << 31) / period + 1;
        if (has_work) {
            const Value last = scan_warp();
            if (lane_number() == 0)
                totals[warp] = Words<Value>::of(last);
        }
        __syncthreads();

        const Value own = join_warps(totals, !has_work ? 1 : warp ? warp : count / WARP_SPAN);
        Value prefix = own;
        bool has_prefix = warp > 0;
        if (Scan::MONOTONIC && has_work && has_prefix)
            add_to_open_row(prefix);
        progress.template look_back<Scan::MONOTONIC>(
            before ? u32((start - before) / TILE) : tile, tile, own, head == TILE,
            [](const Value &a, const Value &b) { return Scan::join(a, b); },
            [&](const Value &term) {
                if (!has_work || warp_start() >= head)
                    return;
                if constexpr (Scan::MONOTONIC)
                    add_to_open_row(term);
                else
                    prefix = has_prefix ? Scan::join(term, prefix) : term;
                has_prefix = true;
            });
        if (!has_work)
            return;
        if (!Scan::MONOTONIC && has_prefix)
            add_to_open_row(prefix);
        if constexpr (Scan::EXCLUSIVE)
            shift_in(has_prefix ? prefix : Scan::neutral());
        store(to + start, packed);
    }
};

template <class Scan, class In, class Out>
PG_DEVICE void scan_rows(const In *from, Out *to, i64 size, i64 length, u64 *progress) {
    RowScan<Scan> tile;
    tile.run(from, to, size, length, {progress});
}
} // namespace pg

#define PG_SCAN_KERNEL(name, Scan)                                                                 \
    extern "C" __global__ void __launch_bounds__(PG_TILE_THREADS,                                  \
                                                 sizeof(Scan::Value) <= 8 ? 4 : 2)                 \
        name(const Scan::In *pg_from, Scan::Out *pg_to, pg::i64 pg_size, pg::i64 pg_length,        \
             pg::u64 *pg_progress) {                                                               \
        pg::scan_rows<Scan>(pg_from, pg_to, pg_size, pg_length, pg_progress);                      \
    }

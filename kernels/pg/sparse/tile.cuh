// What the products with a vector and with a matrix share: a block's tile, and the meeting of the
// tiles that have pieces of one row. The text before it defines Index; Data and Element, the types
// in memory of the entries and of x; Sum, the result's; THREADS, the size of a block; and LANES and
// PACK, which say that LANES adjacent threads take PACK adjacent columns of x each.
#pragma once
#include "pg/combine.cuh"
#include "pg/lanes.cuh"
#include "pg/math/operations.cuh"
#include "pg/sparse/rows.cuh"

namespace pg {
constexpr u32 WARP = PG_WARP_THREADS, WORKERS = THREADS / LANES, LOADS = PG_SPARSE_TILE / THREADS;
typedef wrapping<Index> Place; // of an element in x, or of a row if x is a matrix

PG_DEVICE Sum add(Sum a, Sum b) { return op::add(a, b); }

// One thread's columns of a row.
struct Sums {
    Sum of[PACK];

    static PG_DEVICE Sums zero() {
        Sums sums;
#pragma unroll
        for (Sum &sum : sums.of)
            sum = Sum(0);
        return sums;
    }
    PG_DEVICE Sums operator+(const Sums &other) const {
        Sums sums;
#pragma unroll
        for (u32 i = 0; i < PACK; i++)
            sums.of[i] = add(of[i], other.of[i]);
        return sums;
    }
};

PG_DEVICE Sums add_sums(const Sums &a, const Sums &b) { return a + b; }

// Any non-zero byte of a bool is true.
template <bool is_truth, class T> PG_DEVICE Sum as_sum(T value) {
    if constexpr (is_truth)
        return cast<Sum>(value != 0);
    else
        return cast<Sum>(value);
}

PG_DEVICE Sum term(Data entry, Element x) {
    return op::multiply(as_sum<DATA_IS_BOOL>(entry), as_sum<ELEMENT_IS_BOOL>(x));
}

// The matrix is read once, and should leave the caches to x.
template <class T> PG_DEVICE T read_once(const T *from) {
#ifndef PG_CPU
    if constexpr (sizeof(T) == 4)
        return bit_cast<T>(__ldcs(reinterpret_cast<const u32 *>(from)));
    else if constexpr (sizeof(T) == 8)
        return bit_cast<T>(__ldcs(reinterpret_cast<const u64 *>(from)));
    else
#endif
        return *from;
}

// Reads what another block wrote. `collect` would take whole words.
template <class T> PG_DEVICE void read_published(const T *from, T &value) {
    if constexpr (sizeof(T) < 4)
        value = *static_cast<const volatile T *>(from);
    else
        collect(reinterpret_cast<const char *>(from), 0, value);
}

// A tile's rows and entries are numbered from its first. It has the ends of `rows` rows. Any
// entries after those are a piece of the next row, which so has the number `rows`.
struct Tile {
    const pg_sparse_product &job;
    u32 number;
    i64 column; // this thread's first
    pg_cut cut;
    u32 rows, entries;
    bool starts_within_row, ends_within_row;

    PG_DEVICE Tile(const pg_sparse_product &job, u32 number, i64 column)
        : job(job), number(number), column(column), cut(job.cuts[number]) {
        const pg_cut next = job.cuts[number + 1];
        rows = u32(clamped(next.row - cut.row, 0, PG_SPARSE_TILE));
        entries = u32(clamped(next.entry - cut.entry, 0, PG_SPARSE_TILE));
        starts_within_row = cut.last_tile && rows;
        ends_within_row = next.last_tile;
    }

    PG_DEVICE const Element *x() const { return static_cast<const Element *>(job.x); }

    // This thread's entries, which are THREADS apart. Those past the end have zeros.
    PG_DEVICE void load_entries(Place (&places)[LOADS], Data (&values)[LOADS]) const {
        const i64 first = cut.entry + threadIdx.x;
        const Place *indices = static_cast<const Place *>(job.pattern.indices) + first;
        const Data *data = static_cast<const Data *>(job.data) + first;
#ifndef PG_CPU
        asm("" : "+l"(indices), "+l"(data)); // or each load would work out its address anew
#endif
        const i32 left = i32(entries) - i32(threadIdx.x);
#pragma unroll
        for (i32 i = 0; i < i32(LOADS); i++)
            places[i] = i * i32(THREADS) < left ? read_once(indices + i * THREADS) : 0;
#pragma unroll
        for (i32 i = 0; i < i32(LOADS); i++)
            values[i] = i * i32(THREADS) < left ? read_once(data + i * THREADS) : Data();
#pragma unroll
        for (Place &place : places)
            place = min(place, Place(job.length - 1));
    }

    PG_DEVICE Index pointer(u32 row) const {
        return read_once(static_cast<const Index *>(job.pattern.indptr) + cut.row + min(row, rows));
    }

    // Row r has the entries from starts[r] to starts[r + 1], for r up to `rows` inclusive. The
    // caller asks early for pointer(threadIdx.x), which in most tiles is all that a thread needs.
    // This ends with a barrier.
    PG_DEVICE void find_starts(u16 *starts, Index first) const {
        const auto note = [&](u32 row, Index start) {
            const Index within = Index(Place(start) - Place(cut.entry));
            starts[row] = u16(min(max(within, Index(0)), Index(entries)));
        };
        if (threadIdx.x <= rows)
            note(threadIdx.x, first);
#pragma unroll 1
        for (u32 row = THREADS + threadIdx.x; row <= rows; row += 3 * THREADS) {
            const Index more[] = {pointer(row), pointer(row + THREADS), pointer(row + 2 * THREADS)};
#pragma unroll
            for (u32 i = 0; i < 3; i++)
                if (row + i * THREADS <= rows)
                    note(row + i * THREADS, more[i]);
        }
        if (threadIdx.x == 0)
            starts[rows + 1] = u16(entries);
        __syncthreads();
    }

    PG_DEVICE i64 width() const { return LANES * PACK == 1 ? 1 : job.width; }

    PG_DEVICE Sum *piece(u32 tile, bool is_of_last_row) const {
        return static_cast<Sum *>(job.pieces) + (2 * i64(tile) + is_of_last_row) * width() + column;
    }

    PG_DEVICE Sum *result(i64 row) const {
        return static_cast<Sum *>(job.out) + row * width() + column;
    }

    PG_DEVICE void store(u32 row, const Sums &sums) const {
        const bool is_piece = row == rows || (row == 0 && starts_within_row);
        if (column < width())
            store_packed(is_piece ? piece(number, row == rows) : result(cut.row + row), sums.of);
    }

    // Adds up the pieces of the row that a cut is in.
    PG_DEVICE void join_pieces(const pg_cut &within, Words<Sums> (*of_warps)[LANES]) const {
        Sums sums = Sums::zero();
        const u32 end = column < width() ? within.last_tile + 1 : 0;
#pragma unroll 2
        for (u32 tile = within.first_tile + threadIdx.x / LANES; tile < end; tile += WORKERS) {
            const Sum *from = piece(tile, tile != within.last_tile);
            Sums part;
#pragma unroll
            for (u32 i = 0; i < PACK; i++)
                read_published(from + i, part.of[i]);
            sums = sums + part;
        }
        sums = combine_in_warp(sums, add_sums, LANES, WARP);
        __syncthreads(); // the call for the tile's other row may still be reading
        if (threadIdx.x % WARP < LANES)
            of_warps[threadIdx.x / WARP][threadIdx.x % WARP] = Words<Sums>::of(sums);
        __syncthreads();
        if (threadIdx.x < LANES && column < width()) {
            for (u32 warp = 1; warp < THREADS / WARP; warp++) {
                Sums part;
                of_warps[warp][threadIdx.x].copy_to(part);
                sums = sums + part;
            }
            store_packed(result(within.row), sums.of);
        }
    }

    // The last of a row's tiles to get here joins its pieces, and leaves the counter at zero.
    // `slice` is this block's number among the `slices` that share the tile. `room` is shared
    // memory that the block has done with, enough for the Sums of LANES threads of each warp.
    PG_DEVICE void finish(u32 slice, u32 slices, void *room) const {
        if (!starts_within_row && !ends_within_row)
            return;
        __shared__ bool is_last[2];
        __syncthreads();
        if (const u32 side = threadIdx.x; side < 2) {
            is_last[side] = false;
            if (side ? ends_within_row : starts_within_row) {
                const u32 last = job.cuts[number + side].last_tile;
                const u32 others = last - job.cuts[number + side].first_tile;
                u32 *arrivals =
                    job.arrivals ? job.arrivals + last * slices + slice : &job.cuts[last].arrivals;
                __threadfence();
                is_last[side] = atomicInc(arrivals, others) == others;
                __threadfence();
            }
        }
        __syncthreads();
#pragma unroll 1
        for (u32 side = 0; side < 2; side++)
            if (is_last[side])
                join_pieces(job.cuts[number + side], static_cast<Words<Sums>(*)[LANES]>(room));
    }
};
} // namespace pg

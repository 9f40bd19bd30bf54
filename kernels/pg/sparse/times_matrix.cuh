// A CSR matrix times a dense one. A block takes one tile and one slice of the columns. Its threads
// form workers of LANES each, which walk equal stretches of the tile's steps. What a worker has
// summed of a row that it does not finish is its carry, which the worker that does finish it adds.
#pragma once
#include "pg/sparse/tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    pygpu_sparse_times_matrix(PG_PARAMETER(pg_sparse_product) job) {
    using namespace pg;
    constexpr u32 BATCH = 4; // rows of x that a thread has in flight
    __shared__ union {
        struct {
            Word<sizeof(Data)> values[PG_SPARSE_TILE];
            u32 indices[PG_SPARSE_TILE];
        } entries;
        struct {
            Words<Sums> sums[WORKERS][LANES];
            u16 rows[WORKERS];
        } carries;
    } shared;
    __shared__ u16 starts[PG_SPARSE_TILE + 2];
    Data *values = reinterpret_cast<Data *>(shared.entries.values);
    const u32 worker = threadIdx.x / LANES, lane = threadIdx.x % LANES;
    const u32 slices = u32((job.width - 1) / (LANES * PACK) + 1), slice = blockIdx.x % slices;
    const Tile tile(job, blockIdx.x / slices, (i64(slice) * LANES + lane) * PACK);
    const Index first_pointer = tile.pointer(threadIdx.x);
    Place places[LOADS];
    Data loaded[LOADS];
    tile.load_entries(places, loaded);
#pragma unroll
    for (u32 i = 0; i < LOADS; i++) {
        shared.entries.indices[i * THREADS + threadIdx.x] = u32(places[i]);
        values[i * THREADS + threadIdx.x] = loaded[i];
    }
    tile.find_starts(starts, first_pointer);

    // An odd share puts the workers of a warp in different banks.
    const u32 steps = tile.rows + tile.entries, share = (steps + WORKERS - 1) / WORKERS | 1;
    const u32 first_step = min(worker * share, steps), end_step = min(first_step + share, steps);
    const auto row_at = [&](u32 step) {
        return bisect(0u, tile.rows, [&](u32 row) { return starts[row + 1] + row < step; });
    };
    const u32 first_row = row_at(first_step), end_row = row_at(end_step);
    const u32 end = min(end_step - end_row, tile.entries);
    const Element *x = tile.x() + (tile.column < job.width ? tile.column : 0);
    Sums sums = Sums::zero(), of_first_row = sums;
    u32 row = first_row, row_end = row < end_row ? starts[row + 1] : ~0u;
    const auto finish_rows_before = [&](u32 entry) {
#pragma unroll 1
        while (row_end <= entry) {
            if (row == first_row)
                of_first_row = sums;
            else
                tile.store(row, sums);
            sums = Sums::zero();
            row_end = ++row < end_row ? starts[row + 1] : ~0u;
        }
    };
    for (u32 entry = first_step - first_row; entry < end; entry += BATCH) {
        Element elements[BATCH][PACK];
#pragma unroll
        for (u32 i = 0; i < BATCH; i++)
            load_packed(elements[i],
                        x + shared.entries.indices[min(entry + i, end - 1)] * job.width);
#pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            if (entry + i >= end)
                break;
            finish_rows_before(entry + i);
#pragma unroll
            for (u32 j = 0; j < PACK; j++)
                sums.of[j] = add(sums.of[j], term(values[entry + i], elements[i][j]));
        }
    }
    finish_rows_before(PG_SPARSE_TILE);

    __syncthreads();
    shared.carries.sums[worker][lane] = Words<Sums>::of(sums);
    shared.carries.rows[worker] = u16(end_row);
    __syncthreads();
    const auto store_with_carries = [&](u32 row, Sums total, u32 workers) {
        for (; workers && shared.carries.rows[workers - 1] == row; workers--) {
            Sums carry;
            shared.carries.sums[workers - 1][lane].copy_to(carry);
            total = carry + total;
        }
        tile.store(row, total);
    };
    if (first_row < end_row)
        store_with_carries(first_row, of_first_row, worker);
    if (worker == WORKERS - 1 && tile.ends_within_row)
        store_with_carries(tile.rows, Sums::zero(), WORKERS);
    tile.finish(slice, slices, &shared);
}

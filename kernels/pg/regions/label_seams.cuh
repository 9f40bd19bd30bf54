// Joins the runs that label_tiles.cuh has left apart. A thread has one word.
#pragma once
#include "pg/regions/forest.cuh"

namespace pg {
struct Seams {
    Forest forest;
    const u32 *words;
    u32 row_words;
    u32 top, left, tile_width; // of the tile that is done, if any

    PG_DEVICE u32 number(u32 row, u32 column) const { return row * row_words + column; }
    PG_DEVICE u32 bits(u32 row, u32 column) const {
        return column < row_words ? __ldg(words + number(row, column)) : 0;
    }
    PG_DEVICE bool is_due(u32 row, u32 column) const {
        return row < top || column - left >= tile_width;
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_label_seams(PG_PARAMETER(pg_runs) runs, PG_PARAMETER(pg_row_links) links) {
    using namespace pg;
    const u32 word = blockIdx.x * PG_BLOCK_THREADS + threadIdx.x;
    const u32 row = word / runs.row_words, column = word % runs.row_words;
    const u32 tile_width = 1 << runs.tile_bits, tile_height = PG_BLOCK_THREADS >> runs.tile_bits;
    const Seams seams{forest_of(runs),      runs.bits,
                      runs.row_words,       row & -tile_height,
                      column & -tile_width, links.are_done_in_tiles ? tile_width : 0};
    if (row < runs.rows)
        join_earlier_runs(runs, links, seams, row, column);
}

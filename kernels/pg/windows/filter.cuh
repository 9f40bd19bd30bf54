// A block filters one tile of a plane, in up to three stages:
//
//   1. Down: each thread loads a run of one column, and may slide a window along it on the way.
//   2. Across: the runs meet in shared memory, and each thread slides a window along one row.
//   3. Those results pass through shared memory again, so that a warp stores neighbours.
//
// A window that spans other planes, or is too large for the tile, repeats the first two for each
// part.
//
// The text before it defines what reducers.cuh needs, and FIXED, a pg_window_layout. Unless
// IS_FIXED, only its three runs count, and the rest comes with the job.
#pragma once
#include "pg/boundary.cuh"
#include "pg/shared.cuh"
#include "pg/windows/sliding.cuh"

namespace pg::windows {
constexpr int DOWN_RUN = FIXED.down_run, ACROSS_RUN = FIXED.across_run;
constexpr int DOWN_TAPS = FIXED.down_taps, ACROSS_TAPS = FIXED.splits_rows ? 0 : FIXED.across_taps;
// An offset of zero with its sign bit set. Loading from there anyway spares a branch.
constexpr i64 OUTSIDE = i64(1ull << 63);

// The first tap of a part along each axis, and how many it has.
struct Part {
    u32 outer;
    i64 y, x;
    int rows, taps;
};

struct Block {
    const pg_window_job &job;
    const pg_window_layout layout;
    u32 plane;
    i64 y, x; // of its first result. x counts whole positions, and not channels.
    // In shared memory.
    i64 *row_offsets; // of each row that is loaded, in bytes, or OUTSIDE
    Weight *weights;
    Work *tile;

    PG_DEVICE Part part_at(u32 number) const {
        if (!layout.has_parts)
            return {0, 0, 0, layout.window_rows, layout.across_taps};
        const i64 x = i64(number % job.parts_across) * layout.across_taps;
        number /= job.parts_across;
        const i64 y = i64(number % job.parts_down) * layout.window_rows;
        const i64 rows = job.y.taps - y, taps = job.x.taps - x;
        return {number / job.parts_down, y, x,
                rows < layout.window_rows ? int(rows) : layout.window_rows,
                taps < layout.across_taps ? int(taps) : layout.across_taps};
    }

    // A part's weights are consecutive, since it has whole rows or only one.
    PG_DEVICE i64 first_weight(Part part) const {
        return (part.outer * job.y.taps + part.y) * job.x.taps + part.x;
    }

    // Or -1, for one of the fill.
    PG_DEVICE i64 plane_under(Part part) const {
        if (!layout.has_parts || !job.outer_count)
            return plane;
        i64 source = 0, stride = 1;
        u32 place = plane, tap = part.outer;
        bool is_outside = false;
#pragma unroll 1
        for (int i = job.outer_count - 1; i >= 0; i--) {
            const pg_window_axis axis = job.outer[i];
            const i64 wanted = i64(place % u32(axis.out_extent)) + tap % u32(axis.taps);
            const i64 found = position_within(job.y_rule, wanted - axis.before, axis.extent);
            is_outside |= found < 0;
            source += (found < 0 ? 0 : found) * stride;
            stride *= axis.extent;
            place /= u32(axis.out_extent);
            tap /= u32(axis.taps);
        }
        return is_outside ? -1 : source;
    }

    // The boundary rule is applied once for each row, so that tiles at an edge cost no more.
    PG_DEVICE void find_rows(Part part) const {
        const int count = layout.bands * DOWN_RUN + (layout.down_taps ? layout.down_taps - 1 : 0);
        const i64 row_bytes = job.x.extent * layout.channels * sizeof(In);
#pragma unroll 1
        for (int i = threadIdx.x; i < count; i += layout.threads) {
            const i64 source = plane_under(part);
            const i64 row =
                position_within(job.y_rule, y + part.y + i - job.y.before, job.y.extent);
            row_offsets[i] =
                source < 0 || row < 0 ? OUTSIDE : (source * job.y.extent + row) * row_bytes;
        }
    }

    // The last threads do this, since they have the least else to load.
    PG_DEVICE void load_weights(Part part) const {
        const int count =
            IS_BOX || FIXED.reads_table ? 0 : layout.down_taps + part.rows * part.taps;
#pragma unroll 1
        for (int i = layout.threads - 1 - threadIdx.x; i < count; i += layout.threads) {
            const i64 wanted = first_weight(part) + i;
            if (job.weights)
                weights[i] = static_cast<const Weight *>(
                    job.weights)[job.is_flipped ? job.weight_count - 1 - wanted : wanted];
            else
                weights[i] = argument_at<Weight>(job.table, wanted);
        }
    }

    // A weight in the table is an instruction's operand as it is, and takes no register.
    PG_DEVICE Tap tap_at(Part part, int number) const {
        const i64 place = first_weight(part) + number;
        return {FIXED.reads_table ? argument_at<Weight>(job.table, int(place)) : weights[number],
                place == job.first_present};
    }

    PG_DEVICE Work fill() const { return argument_at<Work>(job.fill); }

    PG_DEVICE Work element(const In *top, int row) const {
        const i64 offset = row_offsets[row];
        const char *from =
            reinterpret_cast<const char *>(top) + (layout.has_fill ? offset & ~OUTSIDE : offset);
        const Work value = cast<Work>(*reinterpret_cast<const In *>(from));
        return layout.has_fill && offset < 0 ? fill() : value;
    }

    PG_DEVICE void go_down(Work (&run)[DOWN_RUN], Part part, int band, int column) const {
        const i64 wanted = x + part.x + column / layout.channels - job.x.before;
        const i64 position = position_within(job.x_rule, wanted, job.x.extent);
        const bool is_outside = layout.has_fill && position < 0;
        const In *top = static_cast<const In *>(job.in) +
                        (is_outside ? 0 : position * layout.channels + column % layout.channels);
        const auto at = [&](int row) { return element(top, band * DOWN_RUN + row); };
        if (layout.down_taps) {
#pragma unroll
            for (Work &total : run)
                total = nothing<Work>();
            slide<DOWN_TAPS>(
                run, at, [&](int j) { return tap_at(part, j); },
                {layout.down_taps, layout.down_order, job.y_sign, bool(layout.skips_zeros), true});
#pragma unroll
            for (Work &total : run) {
                total = finish(total, layout.down_taps);
                if (layout.across_taps) // as if it had been stored in between
                    total = cast<Work>(as_result(total));
            }
        } else {
            load_run(run, at, 0);
        }
#pragma unroll
        for (Work &value : run)
            value = is_outside ? fill() : value;
    }

    PG_DEVICE void put_in_tile(int row, int column, const Work (&run)[DOWN_RUN]) const {
#pragma unroll
        for (int r = 0; r < DOWN_RUN; r++)
            tile[(row + r) * layout.pitch + column] = run[r];
    }

    // Leaves out the columns from `begin` to `end`.
    PG_DEVICE void load_tile(Part part, int begin, int end) const {
        const int columns = layout.loaded_columns - (end - begin);
#pragma unroll 1
        for (u32 item = threadIdx.x; item < layout.bands * columns; item += layout.threads) {
            const int band = layout.bands == 1 ? 0 : item / columns, number = item - band * columns;
            const int column = number < begin ? number : number + (end - begin);
            Work run[DOWN_RUN];
            go_down(run, part, band, column);
            if (layout.across_taps)
                put_in_tile(band * DOWN_RUN, column, run);
            else
                store(band * DOWN_RUN, column, run);
        }
    }

    PG_DEVICE static int clamp(i64 value, int most) {
        return value < 0 ? 0 : value < most ? int(value) : most;
    }

    // A tile of few rows has too few loads in a column to keep memory busy. So a thread takes all
    // its columns at once, but for those beyond the array.
    template <int COLUMNS = FIXED.wide_loads> PG_DEVICE void load_wide_tile(Part part) const {
        const i64 first = (x + part.x - job.x.before) * layout.channels;
        const int begin = clamp(-first, layout.loaded_columns);
        const int end = clamp(job.x.extent * layout.channels - first, layout.loaded_columns);
        const auto is_inside = [&](int i) {
            return threadIdx.x + i * layout.threads - begin < u32(end - begin);
        };
        const In *top = static_cast<const In *>(job.in) + first + threadIdx.x;
        Work runs[COLUMNS][DOWN_RUN];
#pragma unroll
        for (int i = 0; i < COLUMNS; i++)
            if (is_inside(i))
                load_run(
                    runs[i], [&](int row) { return element(top + i * layout.threads, row); }, 0);
#pragma unroll
        for (int i = 0; i < COLUMNS; i++)
            if (is_inside(i))
                put_in_tile(0, threadIdx.x + i * layout.threads, runs[i]);
        load_tile(part, begin, end);
    }

    PG_DEVICE int start_of_run(u32 thread) const {
        const u32 number = thread / layout.rows;
        return number / layout.channels * ACROSS_RUN * layout.channels + number % layout.channels;
    }

    // The compiler can often tell that all threads have one.
    PG_DEVICE bool has_run() const {
        return (IS_FIXED && start_of_run(layout.threads - 1) < layout.columns) ||
               start_of_run(threadIdx.x) < layout.columns;
    }

    // The threads of a warp are on different rows, and the pitch puts those in different banks.
    PG_DEVICE Work *own_run() const {
        return tile + threadIdx.x % layout.rows * layout.pitch + start_of_run(threadIdx.x);
    }

    PG_DEVICE void go_across(Work (&totals)[ACROSS_RUN], Part part) const {
        const Work *start = own_run();
#pragma unroll 1
        for (int row = 0; row < part.rows; row++) {
            const int first = layout.down_taps + row * (ACROSS_TAPS ? ACROSS_TAPS : part.taps);
            slide<ACROSS_TAPS>(
                totals, [&](int i) { return start[row * layout.pitch + i * layout.channels]; },
                [&](int j) { return tap_at(part, first + j); },
                {part.taps, layout.across_order, job.x_sign, bool(layout.skips_zeros),
                 !layout.has_parts && layout.window_rows == 1});
        }
    }

    PG_DEVICE Out *result_at(int row, int column) const {
        const i64 position = (plane * job.y.out_extent + y + row) * job.x.out_extent + x;
        return static_cast<Out *>(job.out) + position * layout.channels + column;
    }

    template <int RUN> PG_DEVICE void store(int row, int column, const Work (&run)[RUN]) const {
        const i64 width = job.x.out_extent * layout.channels;
        if (x * layout.channels + column >= width)
            return;
        const int count = clamp(job.y.out_extent - y - row, RUN);
        Out *to = result_at(row, column);
#pragma unroll
        for (int r = 0; r < RUN; r++, to += width)
            if (r < count)
                *to = as_result(run[r]);
    }

    PG_DEVICE void store_tile() const {
        constexpr int RUN = FIXED.store_run;
        for (u32 item = threadIdx.x; item < layout.rows / RUN * layout.columns;
             item += layout.threads) {
            const int row = item / layout.columns * RUN, column = item % layout.columns;
            Work run[RUN];
            load_run(
                run, [&](int r) { return tile[(row + r) * layout.pitch + column]; }, 0);
            store(row, column, run);
        }
    }

    PG_DEVICE void store_wide_tile() const {
        const i64 width = job.x.out_extent * layout.channels, first = x * layout.channels;
        const int rows = clamp(job.y.out_extent - y, layout.rows),
                  columns = clamp(width - first, layout.columns);
        Out *to = result_at(0, threadIdx.x);
#pragma unroll 4
        for (int row = 0; row < rows; row++, to += width) {
#pragma unroll
            for (int column = 0; column < FIXED.columns; column += FIXED.threads)
                if (column + threadIdx.x < columns)
                    to[column] = as_result(tile[row * layout.pitch + column + threadIdx.x]);
        }
    }

    PG_DEVICE void filter() const {
        Work totals[ACROSS_RUN];
#pragma unroll
        for (Work &total : totals)
            total = nothing<Work>();
#pragma unroll 1
        for (u32 number = 0; number < (layout.has_parts ? job.parts : 1); number++) {
            const Part part = part_at(number);
            find_rows(part);
            if (layout.down_taps)
                load_weights(part);
            __syncthreads();
            if (!layout.down_taps)
                load_weights(part);
            if constexpr (FIXED.wide_loads)
                load_wide_tile(part);
            else
                load_tile(part, 0, 0);
            if (!layout.across_taps)
                return;
            __syncthreads();
            if (has_run())
                go_across(totals, part);
            __syncthreads();
        }
        if (has_run()) {
            const i64 taps = layout.has_parts ? job.y.taps * job.x.taps
                                              : layout.window_rows * layout.across_taps;
#pragma unroll
            for (int r = 0; r < ACROSS_RUN; r++)
                own_run()[r * layout.channels] = finish(totals[r], taps);
        }
        __syncthreads();
        if constexpr (FIXED.wide_loads)
            store_wide_tile();
        else
            store_tile();
    }
};
} // namespace pg::windows

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, BLOCKS_AT_ONCE)
    pygpu_window(PG_PARAMETER(pg_window_job) job) {
    using namespace pg;
    char *shared = pg::shared_values<char>();
    constexpr pg_window_layout fixed = FIXED;
    const pg_window_layout layout = IS_FIXED ? fixed : job.layout;
    const u32 strip = job.first_strip + blockIdx.z,
              plane = job.strips == 1 ? strip : strip / job.strips;
    const i64 across = i64(strip - plane * job.strips) * gridDim.x + blockIdx.x;
    const windows::Block block = {job,
                                  layout,
                                  plane,
                                  (job.first_tile_down + blockIdx.y) * layout.rows,
                                  across * (layout.columns / layout.channels),
                                  reinterpret_cast<i64 *>(shared),
                                  reinterpret_cast<Weight *>(shared + layout.weights_place),
                                  reinterpret_cast<Work *>(shared + layout.tile_place)};
    if (block.x < job.x.out_extent)
        block.filter();
}

// The sampled load. A block makes a tile of the output's last two axes, and each of its threads
// LANES results along a row, a block's width apart.
//
// Besides what taps.cuh needs, the text before it defines Out, OUT_RANK, CHANNELS, LANES,
// the RESIDENT_BLOCKS that a multiprocessor should hold, and:
//   IS_AFFINE  coordinates come from a matrix, and not from an array of Coordinate;
//   IS_PACKED  only channels lie between neighbours along the last sampled axis;
//   IS_STAGED  the block first copies the part of the input that it needs to shared memory.
#pragma once
#include "pg/sampling/taps.cuh"

template <class T, int count> struct List {
    T items[count];
    PG_DEVICE const T &operator[](int i) const { return items[i]; }
};
typedef List<pg_sampled_axis, RANK> SampledAxes;
typedef List<pg_result_axis, OUT_RANK> ResultAxes;
typedef List<List<f64, OUT_RANK>, RANK> Matrix;
constexpr int DOWN = OUT_RANK - 2, ACROSS = OUT_RANK - 1;

// Integers are rounded half away from zero, and stop at their limits. Bools are truncated.
template <class To> PG_DEVICE To as_result(Real x) {
    if constexpr (is_bool<To>) {
        return fabs(x) >= 1;
    } else if constexpr (is_float<To>) {
        return To(x);
    } else if (is_signed<To> && x != x) {
        return cast<To>(not_a_number<Real>());
    } else if constexpr (sizeof(To) == 8) {
        return is_signed<To> ? __double2ll_rz(x + copysign(0.5, x))
                             : __double2ull_rz(fmax(x + 0.5, 0.0));
    } else if constexpr (same<To, u32>) {
        return __double2uint_rz(fmax(x + 0.5, 0.0));
    } else {
        constexpr i32 high = (1ll << (8 * sizeof(To) - is_signed<To>)) - 1;
        constexpr i32 low = is_signed<To> ? ~high : 0;
        const i32 whole = __double2int_rz(x + copysign(0.5, x));
        return whole < low ? low : whole > high ? high : whole;
    }
}

PG_DEVICE Real fill_of(const pg_sample_task &task, int channel) {
    return channel & 1 ? task.fill[1] : task.fill[0];
}

// A sample all of whose taps are in the array.
PG_DEVICE void sample_inside(const Stored *in, const Place (&places)[RANK],
                             const Index (&strides)[RANK], Out (&results)[CHANNELS]) {
    Taps<false> taps;
    Index first = 0;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        first += places[axis].first * strides[axis];
        weights_of(places[axis].fraction, taps.weights[axis]);
#pragma unroll
        for (int k = 0; k < TAPS; k++)
            taps.offsets[axis][k] = k * strides[axis];
    }
#pragma unroll
    for (int channel = 0; channel < CHANNELS; channel++)
        results[channel] = as_result<Out>(taps.sum(in + first + channel));
}

PG_DEVICE void sample_anywhere(const pg_sample_task &task, const SampledAxes &axes,
                               const Stored *in, const Coordinate (&point)[RANK], Out *out) {
    Taps<true> taps;
    bool has_taps = true;
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        has_taps = has_taps && find_taps(task.mode, f64(point[axis]) + task.padding, axes[axis],
                                         taps.weights[axis], taps.offsets[axis]);
#pragma unroll 1
    for (int channel = 0; channel < CHANNELS; channel++) {
        taps.fill = fill_of(task, channel);
        out[channel] = as_result<Out>(has_taps ? taps.sum(in + channel) : taps.fill);
    }
}

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, RESIDENT_BLOCKS)
    pygpu_sample(PG_PARAMETER(pg_sample_task) task, PG_PARAMETER(SampledAxes) axes,
                 PG_PARAMETER(ResultAxes) result_axes, PG_PARAMETER(Matrix) matrix) {
    const u32 step = IS_STAGED ? PG_STAGED_TILE / LANES : blockDim.x;
    const u32 band = blockIdx.x / task.tiles_across;
    const u32 plane = OUT_RANK > 2 ? band / task.tiles_down : 0;
    const Index left = Index(blockIdx.x - band * task.tiles_across) * step * LANES;
    const Index top = Index(band - plane * task.tiles_down) * blockDim.y;
    const Index height = result_axes[DOWN].extent, width = result_axes[ACROSS].extent;

    // The axes before the last two are the same for the whole block.
    const Stored *__restrict__ in = static_cast<const Stored *>(task.in);
    u32 indices[OUT_RANK], rest = plane;
#pragma unroll
    for (int axis = DOWN - 1; axis >= 0; axis--) {
        indices[axis] = axis ? rest % u32(result_axes[axis].extent) : rest;
        rest /= u32(result_axes[axis].extent);
        in += indices[axis] * result_axes[axis].carried_stride;
    }
    const auto mapped = [&](int axis, Index y, Index x) {
        f64 sum = axes[axis].offset;
#pragma unroll
        for (int other = 0; other < OUT_RANK; other++) {
            const f64 index = other < DOWN ? f64(indices[other]) : f64(other == DOWN ? y : x);
            sum += matrix[axis][other] * (index + result_axes[other].shift);
        }
        return sum;
    };

    Index strides[RANK];
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        strides[axis] = IS_PACKED && axis == RANK - 1 ? CHANNELS : axes[axis].stride;
    const Stored *source = in;
    Index origin[RANK] = {};
    if constexpr (IS_STAGED) {
        // Rounding keeps the map monotonic, so a corner of the tile has the lowest tap. A box that
        // would stick out of the array is moved into it.
        __shared__ Stored box[PG_BOX_SIDE * PG_BOX_PITCH];
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) {
            const Index y = top + (matrix[axis][DOWN] < 0 ? PG_STAGED_TILE - 1 : 0);
            const Index x = left + (matrix[axis][ACROSS] < 0 ? PG_STAGED_TILE - 1 : 0);
            const Index low = place_of(mapped(axis, y, x), task.padding).first;
            origin[axis] = max(min(low, Index(axes[axis].extent) - PG_BOX_SIDE), Index(0));
        }
        constexpr int ROW_THREADS = 2 * PG_WARP_THREADS, ROWS = PG_BLOCK_THREADS / ROW_THREADS;
        const u32 thread = threadIdx.y * step + threadIdx.x;
        const u32 row = thread / ROW_THREADS, column = thread % ROW_THREADS;
        const Stored *from = in + ((origin[0] + row) * strides[0] + origin[RANK - 1] + column);
        if (column < PG_BOX_SIDE) {
#pragma unroll
            for (int k = 0; k < PG_BOX_SIDE; k += ROWS, from += i64(ROWS) * strides[0])
                box[(row + k) * PG_BOX_PITCH + column] = *from;
        }
        __syncthreads();
        source = box;
        strides[0] = PG_BOX_PITCH;
    }

    const Index y = top + threadIdx.y, x = left + threadIdx.x;
    if (y >= height || x >= width)
        return;
    const Index row = (Index(plane) * height + y) * width;
    Out *__restrict__ out = static_cast<Out *>(task.out) + i64(row + x) * CHANNELS;
    const auto exists = [&](int lane) { return x + lane * Index(step) < width; };
    // A lane beyond the row repeats the first, so that it needs no branch.
    const auto column_of = [&](int lane) { return exists(lane) ? x + lane * Index(step) : x; };
    const auto carried = [&](int lane) -> Index {
        if constexpr (IS_STAGED || !IS_AFFINE)
            return 0;
        return y * Index(result_axes[DOWN].carried_stride) +
               column_of(lane) * Index(result_axes[ACROSS].carried_stride);
    };
    const auto locate = [&](int lane, Coordinate(&point)[RANK]) {
        const Coordinate *__restrict__ given = static_cast<const Coordinate *>(task.coordinates);
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            point[axis] = IS_AFFINE ? Coordinate(mapped(axis, y, column_of(lane)))
                                    : (given + axis * task.size)[row + column_of(lane)];
    };

    // Lanes that meet no edge have no branch between them, and load together. The others load from
    // the start of the array meanwhile, and are then done one by one.
    Coordinate point[RANK];
    Place places[LANES][RANK];
    u32 at_edges = 0; // a bit for each lane
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        locate(lane, point);
        bool is_inside = true;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) {
            const Place &place = places[lane][axis] = place_of(point[axis], task.padding);
            // A single tap reaches half a sample beyond the ends, where the mode has to decide.
            constexpr int MARGIN = ORDER == 0;
            const Index starts = max(Index(axes[axis].extent) - ORDER - 2 * MARGIN, Index(0));
            is_inside &= wrapping<Index>(place.first) - MARGIN < wrapping<Index>(starts);
            is_inside &= place.is_sure;
        }
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            places[lane][axis].first = is_inside ? places[lane][axis].first - origin[axis] : 0;
        at_edges |= is_inside ? 0 : 1 << lane;
    }
    if (at_edges != (1 << LANES) - 1) {
        Out results[LANES][CHANNELS];
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            sample_inside(source + carried(lane), places[lane], strides, results[lane]);
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
#pragma unroll
            for (int channel = 0; channel < CHANNELS; channel++)
                if (exists(lane))
                    out[lane * step * CHANNELS + channel] = results[lane][channel];
    }
#pragma unroll 1
    for (; at_edges; at_edges &= at_edges - 1) {
        const int lane = LANES > 1 ? __ffs(at_edges) - 1 : 0;
        if (!exists(lane))
            return;
        locate(lane, point);
        sample_anywhere(task, axes, in + carried(lane), point, out + lane * step * CHANNELS);
    }
}

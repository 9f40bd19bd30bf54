// A recursive filter along lines. src/engine/lines/recursion.c explains the method and its terms.
// The text before it defines In, Value, SECTIONS, ORDER and CHUNK.
#pragma once
#include "pg/lanes.cuh"
#include "pg/lines/samples.cuh"

namespace pg {
constexpr int STATES = SECTIONS * ORDER;

struct State {
    Value of[STATES];

    template <class Index> static PG_DEVICE State read(const Value *from, Index step) {
        State state;
#pragma unroll
        for (int i = 0; i < STATES; i++)
            state.of[i] = from[i * step];
        return state;
    }
    template <class Index> PG_DEVICE void write(Value *to, Index step) const {
#pragma unroll
        for (int i = 0; i < STATES; i++)
            to[i * step] = of[i];
    }
    // Returns whether that made a difference, as NaN always does.
    PG_DEVICE bool add(const State &other) {
        bool has_changed = false;
#pragma unroll
        for (int i = 0; i < STATES; i++) {
            const Value sum = of[i] + other.of[i];
            has_changed |= sum != of[i];
            of[i] = sum;
        }
        return has_changed;
    }
    PG_DEVICE bool is_zero() const {
        bool result = true;
#pragma unroll
        for (int i = 0; i < STATES; i++)
            result &= of[i] == Value(0);
        return result;
    }
};

// Sections in transposed direct form II, one after another.
struct Cascade {
    struct {
        Value b[ORDER + 1], a[ORDER + 1];
    } sections[SECTIONS];

    PG_DEVICE Value step(State &state, Value x) const {
#pragma unroll
        for (int k = 0; k < SECTIONS; k++) {
            Value *s = state.of + k * ORDER;
            const auto &[b, a] = sections[k];
            const Value y = multiply_add(b[0], x, s[0]);
#pragma unroll
            for (int i = 1; i <= ORDER; i++)
                s[i - 1] =
                    multiply_add(-a[i], y, i < ORDER ? multiply_add(b[i], x, s[i]) : b[i] * x);
            x = y;
        }
        return x;
    }

    template <bool stores> PG_DEVICE void run(State &state, Value *chunk, int count) const {
        const auto take = [&](int i) {
            const Value y = step(state, chunk[i]);
            if (stores)
                chunk[i] = y;
        };
        constexpr int AT_ONCE = STATES <= 8 && !is_complex<Value> ? 16 : 2;
        int i = 0;
#pragma unroll 1
        for (; i + AT_ONCE <= count; i += AT_ONCE)
#pragma unroll
            for (int j = 0; j < AT_ONCE; j++)
                take(i + j);
#pragma unroll 1
        for (; i < count; i++)
            take(i);
    }
};

struct Table {
    const Value *matrices;

    // No section's state depends on a later section's, and a change of basis stays within each.
    template <bool changes_basis> PG_DEVICE State times(int matrix, const State &state) const {
        constexpr bool IS_UNROLLED = STATES <= 16;
        const Value *entries = matrices + matrix * PG_MATRIX_VALUES(STATES);
        Value words[IS_UNROLLED ? PG_MATRIX_VALUES(STATES) : 4]; // only those in use are loaded
        if (IS_UNROLLED)
            load_packed(words, entries), entries = words;
        State result;
#pragma unroll(IS_UNROLLED ? STATES : 1)
        for (int i = 0; i < STATES; i++) {
            const int start = i / ORDER * ORDER;
            Value sum = changes_basis ? state.of[i] : Value(0);
#pragma unroll
            for (int j = 0; j < STATES; j++)
                if (changes_basis ? start <= j && j < i : j < start + ORDER)
                    sum = multiply_add(entries[i * STATES + j], state.of[j], sum);
            result.of[i] = sum;
        }
        return result;
    }
    PG_DEVICE State to_basis(const State &state) const { return times<true>(PG_TO_BASIS, state); }
    PG_DEVICE State from_basis(const State &state) const {
        return times<true>(PG_FROM_BASIS, state);
    }
    // The state after so many chunks of zeros. Zero stays zero, though the powers of an unstable
    // filter be infinite.
    PG_DEVICE State advance(State state, u32 chunks) const {
#pragma unroll 1
        for (chunks = state.is_zero() ? 0 : chunks; chunks; chunks &= chunks - 1)
            state = times<false>(PG_FIRST_POWER + __ffs(chunks) - 1, state);
        return state;
    }
};

PG_DEVICE u32 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

// Adds to each thread's state those of the earlier threads of its line, which lie `spacing` chunks
// apart. Once a step changes no state, the filter has forgotten all that is farther back.
PG_DEVICE void join_earlier(State &state, const Table &table, Value *slots, u32 spacing) {
    Value *own = slots + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (u32 distance = 1; distance < blockDim.y; distance *= 2) {
        state.write(own, block_threads());
        __syncthreads();
        bool has_changed = false;
        if (threadIdx.y >= distance)
            has_changed = state.add(table.advance(
                State::read(own - distance * blockDim.x, block_threads()), distance * spacing));
        if (!__syncthreads_or(has_changed))
            break;
    }
}

// The line that a thread works on.
struct Line {
    const pg_recursion_launch &launch;
    i64 outer, column;

    PG_DEVICE bool exists() const { return outer * launch.inner + column < launch.lines; }
    // Of a sample, in an array whose lines lack `margin` samples at each end.
    PG_DEVICE i64 offset(i64 position, i64 margin) const {
        const i64 along = (launch.is_reversed ? launch.length - 1 - position : position) - margin;
        return (outer * (launch.length - 2 * margin) + along) * launch.inner + column;
    }
    PG_DEVICE Value *total(u32 stretch) const {
        return static_cast<Value *>(launch.totals) +
               (stretch * STATES * launch.lines + outer * launch.inner + column);
    }
    // Of a state's component, in the layout of the initial and final states.
    PG_DEVICE i64 state_offset(int i) const {
        return i / ORDER * ORDER * launch.lines + (outer * ORDER + i % ORDER) * launch.inner +
               column;
    }
};

// The part of a line's tile that lies in an array. To move it, threads take its cells in turn.
struct Overlap {
    u32 skipped, count;

    PG_DEVICE Overlap(const Line &line, i64 start, i64 margin) {
        const i64 tile = CHUNK * blockDim.y;
        skipped = u32(clamped<i64>(margin - start, 0, tile));
        count = u32(clamped<i64>(line.launch.length - margin - start, 0, tile)) - skipped;
    }
    PG_DEVICE bool has(u32 cell) const { return cell - skipped < count; }
    PG_DEVICE bool is_whole() const { return count == CHUNK * blockDim.y; }
};

// The cells that a thread moves together, so that as many loads are under way.
constexpr int BATCH = CHUNK % 11 == 0 ? 11 : CHUNK % 13 == 0 ? 13 : CHUNK;

PG_DEVICE i64 turn_step(const pg_recursion_launch &launch) {
    return (launch.is_reversed ? -launch.inner : launch.inner) * blockDim.y;
}

// SciPy computes an odd extension in the input's dtype, even if integers wrap.
template <class T> PG_DEVICE T turned_about(T end, T image) {
    if constexpr (is_integer<T>)
        return T(2 * u64(end) - u64(image));
    else
        return cast<T>(widen(end) + widen(end) - widen(image));
}

PG_DEVICE Value outside_sample(const Line &line, i64 position) {
    const pg_recursion_launch &launch = line.launch;
    const i64 edge = position < launch.pad ? launch.pad : launch.length - 1 - launch.pad;
    const In *in = static_cast<const In *>(launch.in);
    const In end = in[line.offset(edge, launch.pad)],
             image = in[line.offset(2 * edge - position, launch.pad)];
    return cast<Value>(launch.extension == PG_EDGE      ? end
                       : launch.extension == PG_REFLECT ? image
                                                        : turned_about(end, image));
}

PG_DEVICE void load_tile(const Line &line, i64 start, Value *cells) {
    const pg_recursion_launch &launch = line.launch;
    const Overlap overlap(line, start, launch.pad);
    const In *from =
        static_cast<const In *>(launch.in) + line.offset(start + threadIdx.y, launch.pad);
    const auto load = [&](bool is_whole) {
#pragma unroll 1
        for (u32 cell = threadIdx.y; cell < CHUNK * blockDim.y; cell += BATCH * blockDim.y) {
            In samples[BATCH] = {};
#pragma unroll
            for (int i = 0; i < BATCH; i++, from += turn_step(launch))
                if (is_whole || overlap.has(cell + i * blockDim.y))
                    samples[i] = *from;
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                cells[cell + i * blockDim.y] = cast<Value>(samples[i]);
        }
    };
    if (overlap.is_whole())
        return load(true);
    load(false);
#pragma unroll 1
    for (u32 cell = threadIdx.y;
         launch.pad && cell < CHUNK * blockDim.y && start + cell < launch.length;
         cell += blockDim.y)
        if (!overlap.has(cell))
            cells[cell] = outside_sample(line, start + cell);
}

PG_DEVICE void store_tile(const Line &line, i64 start, const Value *cells) {
    const pg_recursion_launch &launch = line.launch;
    const Overlap overlap(line, start, launch.crop);
    Value *to = static_cast<Value *>(launch.out) + line.offset(start + threadIdx.y, launch.crop);
    const auto store = [&](bool is_whole) {
#pragma unroll 1
        for (u32 cell = threadIdx.y; cell < CHUNK * blockDim.y; cell += BATCH * blockDim.y) {
            Value results[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                results[i] = cells[cell + i * blockDim.y];
#pragma unroll
            for (int i = 0; i < BATCH; i++, to += turn_step(launch))
                if (is_whole || overlap.has(cell + i * blockDim.y))
                    *to = results[i];
        }
    };
    overlap.is_whole() ? store(true) : store(false);
}

// The true state at the start of a stretch, in the last thread of each line. The threads share the
// totals of the earlier stretches.
PG_DEVICE State state_before(const Line &line, u32 stretch, const Table &table, Value *slots) {
    const pg_recursion_launch &launch = line.launch;
    const u32 chunks = blockDim.y, stretch_chunks = u32(launch.stretch_tiles) * chunks;
    const int share = (stretch + chunks - 1) / chunks,
              end = stretch - (chunks - 1 - threadIdx.y) * share;
    State state = {};
#pragma unroll 1
    for (int earlier = end > share ? end - share : 0; earlier < end && line.exists(); earlier++) {
        state = table.advance(state, stretch_chunks);
        state.add(State::read(line.total(earlier), launch.lines));
    }
    join_earlier(state, table, slots, share * stretch_chunks);
    return state;
}

PG_DEVICE void write_initial_state(const Line &line, Value first_sample, Value *to, u32 step) {
    const Value *steady = static_cast<const Value *>(line.launch.steady),
                *initial = static_cast<const Value *>(line.launch.initial);
#pragma unroll 1
    for (int i = 0; i < STATES; i++)
        to[i * step] = steady    ? steady[i] * first_sample
                       : initial ? initial[line.state_offset(i)]
                                 : Value(0);
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_RECURSION_THREADS, LEAST_BLOCKS)
    pygpu_recursion(PG_PARAMETER(pg_recursion_launch) launch, PG_PARAMETER(pg::Cascade) cascade) {
    using namespace pg;
    const Table table = {static_cast<const Value *>(launch.table)};
    const u32 chunks = blockDim.y, chunk = threadIdx.y, block_lines = blockDim.x * blockDim.z;
    const u32 block_line = threadIdx.z * blockDim.x + threadIdx.x;
    const u32 stretch = blockIdx.y + launch.is_mending;
    const i64 number = i64(blockIdx.x) * block_lines + block_line;
    const Line line = {launch, number / launch.inner, number % launch.inner};
    const bool exists = number < launch.lines, is_last = chunk == chunks - 1;

    Value *const slots = shared_values<Value>();
    Value *const carried = slots + STATES * block_threads() + block_line; // to the next tile
    Value *const missed = carried + STATES * block_lines; // the part of that which the guess lacked
    Value *const cells =
        slots + STATES * (block_threads() + 2 * block_lines) + block_line * launch.pitch;

    if (launch.is_mending) {
        const State state = state_before(line, stretch, table, slots);
        if (is_last) {
            state.write(missed, block_lines);
            table.from_basis(state).write(carried, block_lines);
        }
    } else if (!chunk) {
        State().write(carried, block_lines);
    }

    const bool stores = exists && (!stretch || launch.is_mending || launch.stores_guesses);
    i64 start = stretch * launch.stretch_tiles * (CHUNK * chunks);
    for (u32 tiles = u32(launch.stretch_tiles); tiles && start < launch.length;
         tiles--, start += CHUNK * chunks) {
        if (exists)
            load_tile(line, start, cells);
        if (exists && !start && !chunk)
            write_initial_state(line, cells[0], carried, block_lines);
        __syncthreads();

        State state = {};
        if (chunk && exists)
            cascade.run<false>(state, cells + (chunk - 1) * CHUNK, CHUNK);
        else if (exists)
            state = State::read(carried, block_lines);
        state = table.to_basis(state);
        join_earlier(state, table, slots, 1);
        state = table.from_basis(state);

        const i64 left = launch.length - start - chunk * CHUNK;
        cascade.run<true>(state, cells + chunk * CHUNK, int(clamped<i64>(left, 0, CHUNK)));
        if (left > CHUNK ? is_last : left > 0)
            state.write(carried, block_lines);

        bool goes_on = !launch.is_mending || !launch.stores_guesses;
        if (!goes_on && is_last && exists) {
            const State rest = table.advance(State::read(missed, block_lines), chunks);
            rest.write(missed, block_lines);
            goes_on = table.to_basis(state).add(rest);
        }
        goes_on = __syncthreads_or(goes_on);
        // A thread stores the cells that it will load next, so no barrier is needed in between.
        if (stores)
            store_tile(line, start, cells);
        if (!goes_on && start + CHUNK * chunks < launch.length)
            return;
    }

    if (!exists || chunk)
        return;
    if (start < launch.length && !launch.is_mending)
        table.to_basis(State::read(carried, block_lines)).write(line.total(stretch), launch.lines);
#pragma unroll 1
    for (int i = 0; i < STATES && start >= launch.length && launch.final; i++)
        static_cast<Value *>(launch.final)[line.state_offset(i)] = carried[i * block_lines];
}

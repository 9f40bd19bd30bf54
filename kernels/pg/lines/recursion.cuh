// A recursive filter along lines. src/engine/lines/recursion.c explains the method and its terms.
// The text before it defines In, Value and the other members of its key.
#pragma once
#include "pg/lanes.cuh"
#include "pg/lines/samples.cuh"

namespace pg {
constexpr int STATES = SECTIONS * ORDER, CHUNK = PG_CHUNK;

// blockDim, which for long rows is a constant, so that addresses take no arithmetic.
PG_DEVICE dim3 block() {
    return ROW_THREADS ? dim3(1, ROW_THREADS, 1) : dim3(blockDim.x, blockDim.y, blockDim.z);
}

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
    // Returns whether that made a difference, as it always does to what is not finite.
    PG_DEVICE bool add(const State &other) {
        bool has_changed = false;
#pragma unroll
        for (int i = 0; i < STATES; i++) {
            const Value sum = of[i] + other.of[i];
            has_changed |= sum - of[i] != Value(0);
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

    // Copies the matrices that a tile needs to shared memory, as each step of a scan waits for one.
    PG_DEVICE Table copy_near(Value *to) const {
        const u32 first = (threadIdx.z * block().y + threadIdx.y) * block().x + threadIdx.x;
#pragma unroll 4
        for (u32 i = first; i < PG_NEAR_VALUES(STATES, MOST_THREADS);
             i += block().x * block().y * block().z)
            to[i] = matrices[i];
        return {to};
    }

    // No section's state depends on a later section's, and a change of basis stays within each.
    template <bool changes_basis> PG_DEVICE State times(int matrix, const State &state) const {
        constexpr bool IS_UNROLLED =
            STATES <= (is_complex<Value> ? 8 : 16); // or compiles take long
        const Value *entries = matrices + matrix * PG_MATRIX_VALUES(STATES);
        Value words[IS_UNROLLED ? PG_MATRIX_VALUES(STATES) : 4]; // only those in use are loaded
        if (IS_UNROLLED)
            load_packed(words, entries), entries = words;
        State result;
#pragma unroll(IS_UNROLLED ? STATES : 1)
        for (int i = 0; i < STATES; i++) {
            const int start = i / ORDER * ORDER;
            Value sum = changes_basis ? state.of[i] : Value(0);
#pragma unroll(IS_UNROLLED ? STATES : 4)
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

// A state in shared memory for each chunk of a line. A gap after each group staggers their banks.
struct Slots {
    Value *first;
    u32 group, step; // the chunks in a group, and the values from one component to the next

    PG_DEVICE Slots(Value *memory) : group(PG_SCAN_GROUP(block().x, block().y)) {
        const u32 each = PG_SCAN_SLOTS(block().x, block().y);
        first = memory + threadIdx.z * each + threadIdx.x, step = block().z * each;
    }
    PG_DEVICE Value *place(u32 number, u32 member) const {
        return first + (number * (group | 1) + member) * block().x;
    }
    PG_DEVICE State read(u32 number, u32 member) const {
        return State::read(place(number, member), step);
    }
    PG_DEVICE void write(u32 number, u32 member, const State &state) const {
        state.write(place(number, member), step);
    }
};

// Adds to each thread's state those of the earlier threads of its line, which lie `spacing` chunks
// apart. Loading matrices costs a warp more than using them, so few warps do the work: one thread
// goes through each group, the groups are scanned, and it goes through its group again.
PG_DEVICE void join_earlier(State &state, const Table &table, const Slots &slots, u32 spacing) {
    const u32 own = threadIdx.y, group = slots.group, groups = block().y / group;
    const auto take_member = [&](u32 member) {
        state = table.advance(state, spacing);
        state.add(slots.read(own, member));
    };
    if (group > 1) {
        slots.write(own / group, own % group, state);
        __syncthreads();
        state = State();
#pragma unroll 1
        for (u32 member = 0; member < group && own < groups; member++)
            take_member(member);
    }
    // Once a step changes no state, the filter has forgotten all that is farther back.
    bool goes_on = true;
#pragma unroll 1
    for (u32 distance = 1; goes_on; distance *= 2) {
        if (own < groups)
            slots.write(own, group - 1, state);
        __syncthreads();
        if (distance == groups)
            break;
        const bool has_changed = distance <= own && own < groups &&
                                 state.add(table.advance(slots.read(own - distance, group - 1),
                                                         distance * group * spacing));
        goes_on = __syncthreads_or(has_changed);
    }
    if (group > 1) {
        state = own && own < groups ? slots.read(own - 1, group - 1) : State();
#pragma unroll 1
        for (u32 member = 0; member < group - 1 && own < groups; member++) {
            take_member(member);
            slots.write(own, member, state);
        }
        __syncthreads();
        state = slots.read(own / group, own % group);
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
        const i64 tile = CHUNK * block().y;
        skipped = u32(clamped<i64>(margin - start, 0, tile));
        count = u32(clamped<i64>(line.launch.length - margin - start, 0, tile)) - skipped;
    }
    PG_DEVICE bool has(u32 cell) const { return cell - skipped < count; }
    PG_DEVICE bool is_whole() const { return count == CHUNK * block().y; }
};

// The cells that a thread moves together, so that as many loads are under way. It takes all of them
// if it has the registers.
constexpr int BATCH = sizeof(In) <= 4 && (ROW_THREADS || sizeof(Value) > 4) ? CHUNK : CHUNK / 3;

PG_DEVICE i64 turn_step(const pg_recursion_launch &launch) {
    return (launch.is_reversed ? -launch.inner : launch.inner) * block().y;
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
        for (u32 cell = threadIdx.y; cell < CHUNK * block().y; cell += BATCH * block().y) {
            In samples[BATCH] = {};
#pragma unroll
            for (int i = 0; i < BATCH; i++, from += turn_step(launch))
                if (is_whole || overlap.has(cell + i * block().y))
                    samples[i] = *from;
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                cells[cell + i * block().y] = cast<Value>(samples[i]);
        }
    };
    if (overlap.is_whole())
        return load(true);
    load(false);
#pragma unroll 1
    for (u32 cell = threadIdx.y;
         launch.pad && cell < CHUNK * block().y && start + cell < launch.length; cell += block().y)
        if (!overlap.has(cell))
            cells[cell] = outside_sample(line, start + cell);
}

PG_DEVICE void store_tile(const Line &line, i64 start, const Value *cells) {
    const pg_recursion_launch &launch = line.launch;
    const Overlap overlap(line, start, launch.crop);
    Value *to = static_cast<Value *>(launch.out) + line.offset(start + threadIdx.y, launch.crop);
    constexpr int STORES = CHUNK / 3;
    const auto store = [&](bool is_whole) {
#pragma unroll 1
        for (u32 cell = threadIdx.y; cell < CHUNK * block().y; cell += STORES * block().y) {
            Value results[STORES];
#pragma unroll
            for (int i = 0; i < STORES; i++)
                results[i] = cells[cell + i * block().y];
#pragma unroll
            for (int i = 0; i < STORES; i++, to += turn_step(launch))
                if (is_whole || overlap.has(cell + i * block().y))
                    *to = results[i];
        }
    };
    overlap.is_whole() ? store(true) : store(false);
}

// The true state at the start of a stretch, in the last thread of each line. The threads share the
// totals of the earlier stretches.
PG_DEVICE State state_before(const Line &line, u32 stretch, const Table &table,
                             const Slots &slots) {
    const pg_recursion_launch &launch = line.launch;
    const u32 chunks = block().y, stretch_chunks = u32(launch.stretch_tiles) * chunks;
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

extern "C" __global__ void __launch_bounds__(MOST_THREADS, LEAST_BLOCKS)
    pygpu_recursion(PG_PARAMETER(pg_recursion_launch) given, PG_PARAMETER(pg::Cascade) cascade) {
    using namespace pg;
    pg_recursion_launch launch = given;
    if (ROW_THREADS)
        launch.inner = 1, launch.is_reversed = IS_REVERSED;
    const u32 chunks = block().y, chunk = threadIdx.y, block_lines = block().x * block().z;
    const u32 block_line = threadIdx.z * block().x + threadIdx.x;
    const u32 stretch = blockIdx.y + launch.is_mending;
    const i64 number = i64(blockIdx.x) * block_lines + block_line;
    const Line line = {launch, number / launch.inner, number % launch.inner};
    const bool exists = number < launch.lines, is_last = chunk == chunks - 1;

    Value *const memory =
        shared_values<Value>() + (HAS_NEAR_TABLE ? PG_NEAR_VALUES(STATES, MOST_THREADS) : 0);
    const Slots slots(memory);
    Value *const states = memory + STATES * slots.step;
    Value *const carried = states + block_line;           // to the next tile
    Value *const missed = carried + STATES * block_lines; // the part of that which the guess lacked
    Value *const cells = states + 2 * STATES * block_lines + block_line * launch.pitch;

    const Table table = {static_cast<const Value *>(launch.table)};
    const Table near = HAS_NEAR_TABLE ? table.copy_near(shared_values<Value>()) : table;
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
        state = near.to_basis(state);
        join_earlier(state, near, slots, 1);
        state = near.from_basis(state);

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

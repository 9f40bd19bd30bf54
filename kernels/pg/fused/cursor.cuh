// Where a thread of a generated kernel is, and how it reaches its operands from there.
//
// The iteration space is two groups of axes: threads' x runs over the first, their y over the
// second. A thread holds LANES elements of one group: ADJACENT ones, or else distant ones, which
// lie `lane_step` apart on the outermost axis. Operands with equal strides share a stride set, so
// their offsets are computed once. src/engine/tape/geometry.c chooses all this, with examples.
//
// The generated text before this file defines `Layout`, the constants of one kernel.
#pragma once
#include "pg/fused/positions.cuh"
#include "pg/lanes.cuh"
#include "pg/math/operations.cuh"

namespace pg {
typedef Layout::Index Index;
typedef wrapping<Index> Count;
constexpr int LANES = Layout::LANES, RANK = Layout::RANK_X + Layout::RANK_Y;

// The types of the kinds of field in PG_FUSED_ARGUMENTS.
namespace field {
typedef char *address;
typedef u64 word;
typedef Count count;
typedef Divisor<Count> divisor;
typedef Index stride;
} // namespace field

struct Arguments {
#define PG_ONE(kind, name) field::kind name;
#define PG_ARRAY(kind, name, length) field::kind name[length];
    PG_FUSED_ARGUMENTS(PG_ONE, PG_ARRAY, Layout::OPERANDS, Layout::SCALAR_WORDS, RANK,
                       Layout::STRIDE_SETS *RANK + Layout::BOUND_WORDS)
#undef PG_ARRAY
#undef PG_ONE

    template <class T> PG_DEVICE T scalar(int word) const {
        T value;
        memcpy(&value, &scalars[word], sizeof value);
        return value;
    }
};

// The bounds of one read, each a Bound of bounds.cuh. Most reads have none.
template <class... Each> struct Bounds {
    static PG_DEVICE Count offset(const Arguments &a, const Count *positions) {
        return (Count(0) + ... + Each::offset(a, positions));
    }
    static PG_DEVICE bool hold(const Arguments &a, const Count *positions) {
        return (true & ... & Each::holds(a, positions));
    }
};

struct Cursor {
    const Arguments &arguments;
    Count positions[LANES][RANK];
    Index offsets[Layout::STRIDE_SETS][LANES];
    int count;     // of lanes that lie within the data
    int ahead = 0; // elements along the first axis, which `offsets` do not count; see further()

    // x and y are positions of threads, not of elements. Adjacent lanes may begin `skipped` later.
    PG_DEVICE Cursor(const Arguments &a, Count x, Count y, int skipped = 0) : arguments(a) {
        constexpr int group = Layout::LANES_ON_Y;
        constexpr int lane_axis = Layout::ADJACENT ? (group ? RANK : Layout::RANK_X) - 1 : 0;
        const Count step = Layout::ADJACENT ? 1 : a.lane_step;
        Count flat[2] = {x, y};
        flat[group] = flat[group] * (Layout::ADJACENT ? LANES : 1) + skipped;
        const Count left = a.elements[group] - flat[group];
        count = !Layout::ADJACENT                               ? 1
                : Layout::NO_TAIL || LANES == 1 || left > LANES ? LANES
                                                                : left;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++, flat[group]++) {
            if (Layout::AFFINE && lane) { // it lies on the same axis, so no division is needed
#pragma unroll
                for (int axis = 0; axis < RANK; axis++)
                    positions[lane][axis] =
                        positions[0][axis] + (axis == lane_axis ? lane * step : 0);
            } else {
                unflatten<0, Layout::RANK_X>(positions[lane], flat[0]);
                unflatten<Layout::RANK_X, RANK>(positions[lane], flat[1]);
            }
            if (!Layout::ADJACENT)
                count += lane && positions[lane][0] < a.extents[0].value;
#pragma unroll
            for (int set = 0; set < Layout::STRIDE_SETS; set++)
                offsets[set][lane] = offset_at(positions[lane], set);
        }
    }

    // The same lanes, a constant distance along the first axis. Where that axis is dense, the
    // distance becomes part of each load's instruction, and takes neither time nor a register.
    PG_DEVICE Cursor further(int distance) const {
        Cursor moved = *this;
        moved.ahead = distance;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            moved.positions[lane][0] += distance;
        return moved;
    }

    PG_DEVICE i64 offset_ahead(int set, int unit) const {
        const bool is_dense = set < 32 && Layout::DENSE_SETS >> set % 32 & 1;
        return i64(ahead * unit) * (is_dense ? 1 : arguments.strides[set * RANK]);
    }

    template <int first, int end> PG_DEVICE void unflatten(Count *positions, Count flat) const {
#pragma unroll
        for (int axis = end - 1; axis >= first; axis--) {
            const Count outer = axis == first ? 0 : arguments.extents[axis].quotient(flat);
            positions[axis] = flat - outer * arguments.extents[axis].value;
            flat = outer;
        }
    }

    PG_DEVICE Index offset_at(const Count *positions, int set) const {
        Count offset = 0;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            offset += positions[axis] * arguments.strides[set * RANK + axis];
        return offset;
    }

    template <class B> PG_DEVICE Index offset(int set, int lane) const {
        return offsets[set][lane] + B::offset(arguments, positions[lane]);
    }

    template <class B> PG_DEVICE bool inside(int lane) const {
        return B::hold(arguments, positions[lane]);
    }

    // Whether the thread may take the plain path: it has all its lanes, and none is beyond a bound.
    template <class Guarded> PG_DEVICE bool is_plain() const {
        bool plain = count == LANES;
#pragma unroll
        for (int lane = 0; lane < LANES; lane += Layout::AFFINE && LANES > 1 ? LANES - 1 : 1)
            plain &= inside<Guarded>(lane);
        return plain;
    }

    template <pg_access access, class T, class B = Bounds<>>
    PG_DEVICE char *address(int operand, int set, int lane) const {
        if constexpr (access == PG_ACCESS_STRIDED) // one instruction a lane, and no offset to keep
            return address<PG_ACCESS_EACH, T, B>(operand, set, 0) +
                   i64(offset<B>(set, 1) - offset<B>(set, 0)) * i64(lane * sizeof(T));
        constexpr int unit = access == PG_ACCESS_UNALIGNED ? 1 : sizeof(T);
        return arguments.pointers[operand] + i64(offset<B>(set, lane)) * unit +
               offset_ahead(set, unit);
    }

    // `full` says that all lanes lie within the data. Those past its end are loaded as zero.
    template <bool full, pg_access access, class B = Bounds<>, class T>
    PG_DEVICE void load(T (&values)[LANES], int operand, int set) const {
        if constexpr (access == PG_ACCESS_PACKED && full) {
            load_packed(values, address<access, T, B>(operand, set, 0));
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                if (access == PG_ACCESS_SAME && lane)
                    values[lane] = values[0];
                else if (full || !lane || lane < count)
                    values[lane] = load_one<T, access != PG_ACCESS_UNALIGNED>(
                        address<access, T, B>(operand, set, lane));
                else
                    values[lane] = T();
        }
    }

    // Lane i is lane i + distance of `anchor`, so only those beyond its ends come from memory.
    template <int distance, class B = Bounds<>, class T>
    PG_DEVICE void load_beside(T (&values)[LANES], const T (&anchor)[LANES], int operand,
                               int set) const {
        constexpr pg_access access = Layout::AFFINE ? PG_ACCESS_STRIDED : PG_ACCESS_EACH;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = u32(lane + distance) < LANES
                               ? anchor[u32(lane + distance) % LANES]
                               : load_one<T, true>(address<access, T, B>(operand, set, lane));
    }

    template <pg_access access, class T, class B = Bounds<>>
    PG_DEVICE T load_unless(bool skips, int operand, int set, int lane) const {
        if (skips || lane >= count)
            return T();
        return load_one<T, access != PG_ACCESS_UNALIGNED>(
            address<access, T, B>(operand, set, lane));
    }

    template <bool full, pg_access access, class T>
    PG_DEVICE void store(const T (&values)[LANES], int operand, int set) const {
        if constexpr (access == PG_ACCESS_PACKED && full) {
            store_packed(address<access, T>(operand, set, 0), values);
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                if (full || lane < count)
                    store_one<access != PG_ACCESS_UNALIGNED>(address<access, T>(operand, set, lane),
                                                             values[lane]);
        }
    }

    // An operand with strides but no memory, as for arange: its value is its offset. Packed lanes
    // start at a multiple of LANES, as in 8, 9, 10, 11, so the mask changes no value. It shows the
    // compiler that index / 4, the number of a block of random numbers, is the same in all four.
    template <pg_access access, class B = Bounds<>>
    PG_DEVICE i64 index(int operand, int set, int lane) const {
        const i64 start = i64(arguments.pointers[operand]) + offset_ahead(set, 1);
        return access == PG_ACCESS_PACKED ? (start + offset<B>(set, 0)) & -i64(LANES) | lane
                                          : start + offset<B>(set, lane);
    }

    template <pg_access access, class T>
    PG_DEVICE T gather(int operand, int lane, i64 offset) const {
        if (lane >= count || offset == PG_NOWHERE)
            return T();
        return load_one<T, access != PG_ACCESS_UNALIGNED>(arguments.pointers[operand] + offset);
    }

    template <pg_access access, class T>
    PG_DEVICE void scatter(int operand, int lane, i64 offset, T value) const {
        if (lane < count && offset != PG_NOWHERE)
            store_one<access != PG_ACCESS_UNALIGNED>(arguments.pointers[operand] + offset, value);
    }

    PG_DEVICE Reporter reporter(int word, int lane) const {
        return {reinterpret_cast<pg_fault *>(arguments.scalars[word]), lane < count};
    }
};

// This thread's position along x and y. Blocks along y exist only if the group does.
PG_DEVICE void locate_thread(const Arguments &a, Count &x, Count &y) {
    const Count block_y = Layout::RANK_Y ? a.blocks_x.quotient(blockIdx.x) : 0;
    x = (blockIdx.x - block_y * a.blocks_x.value) * blockDim.x + threadIdx.x;
    y = Layout::RANK_Y ? block_y * blockDim.y + threadIdx.y : 0;
}

// Picks one stage's overload among Program's functions. A map kernel has only stage 0.
template <int number> struct Stage {};
struct Finish {}; // in place of a stage: what happens once for each line

template <bool plain = false, class Program, class Which>
PG_DEVICE void load_and_step(Program &program, Which stage, const Cursor &at) {
    typename Program::Values values;
    program.template load<plain>(stage, at, values);
    program.step(stage, at, values);
}
} // namespace pg

// One branch around all the loads, or all the stores, of a step, so that they are issued
// together. `at` is its Cursor.
#define PG_ACCESS(...)                                                                             \
    if (at.count == pg::LANES) {                                                                   \
        constexpr bool full = true;                                                                \
        __VA_ARGS__                                                                                \
    } else if constexpr (pg::LANES > 1) {                                                          \
        constexpr bool full = false;                                                               \
        __VA_ARGS__                                                                                \
    }

#define PG_EACH_LANE(lane) _Pragma("unroll") for (int lane = 0; lane < pg::LANES; lane++)

// Where a thread of a generated kernel is, and how it reaches its operands from there.
//
// The iteration space is two groups of axes: threads' x runs over the first, their y over the
// second. A thread holds LANES elements of one group: adjacent ones, or else ones that lie
// a fraction of the outermost axis apart.
// Operands with equal strides share a class, so their offsets are computed once.
// The generated text before this file defines `Layout`; src/engine/tape/launch.c fills `Arguments`.
#pragma once
#include "pg/lanes.cuh"
#include "pg/math/operations.cuh"

namespace pg {
typedef Layout::Index Index;
typedef wrapping<Index> Count;
constexpr int LANES = Layout::LANES, RANK = Layout::RANK_X + Layout::RANK_Y;

enum Access {
    EACH,      // lane by lane
    PACKED,    // the lanes are adjacent and aligned
    SAME,      // all lanes are one element
    UNALIGNED, // byte by byte; the strides count bytes, where otherwise they count elements
};

// Division by multiplication, exact for dividends below half of Count's range.
struct Divisor {
    Count value, magic, shift;
    PG_DEVICE Count quotient(Count n) const {
        return (Count(sizeof n == 8 ? __umul64hi(n, magic) : __umulhi(n, magic)) + n) >> shift;
    }
};

struct Arguments {
    char *pointers[Layout::OPERANDS];
    char *workspace;
    u64 scalars[Layout::SCALAR_WORDS + 1];
    Count elements[2]; // of each group
    Count threads[2];  // that each group needs
    Count lane_step;   // along the outermost axis, if lanes are not adjacent
    Divisor blocks_x;  // blockIdx.x counts blocks along x, then along y
    Divisor extents[RANK];
    Index strides[Layout::CLASSES][RANK]; // a rolled class is followed by its shifts

    template <class T> PG_DEVICE T scalar(int word) const {
        T value;
        memcpy(&value, &scalars[word], sizeof value);
        return value;
    }
};

struct Cursor {
    const Arguments &arguments;
    Index offsets[Layout::CLASSES][LANES];
    int count; // of lanes that lie within the data

    // x and y are positions of threads, not of elements.
    PG_DEVICE Cursor(const Arguments &a, Count x, Count y) : arguments(a) {
        constexpr int group = Layout::LANES_ON_Y;
        constexpr int lane_axis = Layout::ADJACENT ? (group ? RANK : Layout::RANK_X) - 1 : 0;
        const Count step = Layout::ADJACENT ? 1 : a.lane_step;
        Count flat[2] = {x, y}, positions[RANK];
        flat[group] *= Layout::ADJACENT ? LANES : 1;
        count = 1;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++, flat[group]++) {
            if (Layout::AFFINE && lane) {
                positions[lane_axis] += step;
            } else {
                unflatten<0, Layout::RANK_X>(positions, flat[0]);
                unflatten<Layout::RANK_X, RANK>(positions, flat[1]);
            }
            count += lane && (Layout::ADJACENT ? flat[group] < a.elements[group]
                                               : positions[0] < a.extents[0].value);
#pragma unroll
            for (int c = 0; c < Layout::CLASSES; c++)
                offsets[c][lane] = offset_at(positions, c);
        }
    }

    template <int first, int end> PG_DEVICE void unflatten(Count *positions, Count flat) const {
#pragma unroll
        for (int axis = end - 1; axis >= first; axis--) {
            const Count outer = axis == first ? 0 : arguments.extents[axis].quotient(flat);
            positions[axis] = flat - outer * arguments.extents[axis].value;
            flat = outer;
        }
    }

    PG_DEVICE Index offset_at(const Count *positions, int c) const {
        Count offset = 0;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) {
            Count position = positions[axis];
            if (Layout::rolled_axes(c) >> axis & 1) {
                position -= arguments.strides[c + 1][axis];
                position += Index(position) < 0 ? arguments.extents[axis].value : 0;
            }
            offset += position * arguments.strides[c][axis];
        }
        return offset;
    }

    template <Access access, class T> PG_DEVICE char *address(int operand, int c, int lane) const {
        return arguments.pointers[operand] +
               i64(offsets[c][lane]) * i64(access == UNALIGNED ? 1 : sizeof(T));
    }

    template <bool full, Access access, class T>
    PG_DEVICE void load(T (&values)[LANES], int operand, int c) const {
        if constexpr (access == PACKED && full) {
            load_packed(values, address<access, T>(operand, c, 0));
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                if (access == SAME && lane)
                    values[lane] = values[0];
                else if (full || !lane || lane < count)
                    values[lane] =
                        load_one<T, access != UNALIGNED>(address<access, T>(operand, c, lane));
                else
                    values[lane] = T();
        }
    }

    template <bool full, Access access, class T>
    PG_DEVICE void store(const T (&values)[LANES], int operand, int c) const {
        if constexpr (access == PACKED && full) {
            store_packed(address<access, T>(operand, c, 0), values);
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                if (full || lane < count)
                    store_one<access != UNALIGNED>(address<access, T>(operand, c, lane),
                                                   values[lane]);
        }
    }

    // An operand with strides but no memory: its value is its offset. The mask changes no value; it
    // shows the compiler which lanes draw from the same block of random numbers.
    template <Access access> PG_DEVICE i64 index(int operand, int c, int lane) const {
        const i64 start = i64(arguments.pointers[operand]);
        return access == PACKED ? (start + offsets[c][0]) & -i64(LANES) | lane
                                : start + offsets[c][lane];
    }

    template <Access access, class T> PG_DEVICE T gather(int operand, int lane, i64 offset) const {
        if (lane >= count || offset == op::NOWHERE)
            return T();
        return load_one<T, access != UNALIGNED>(arguments.pointers[operand] + offset);
    }

    template <Access access, class T>
    PG_DEVICE void scatter(int operand, int lane, i64 offset, T value) const {
        if (lane < count && offset != op::NOWHERE)
            store_one<access != UNALIGNED>(arguments.pointers[operand] + offset, value);
    }

    PG_DEVICE Reporter reporter(int word, int lane) const {
        return {reinterpret_cast<Fault *>(arguments.scalars[word]), lane < count};
    }
};

// This thread's position along x and y. Blocks along y exist only if the group does.
PG_DEVICE void locate_thread(const Arguments &a, Count &x, Count &y) {
    const Count block_y = Layout::RANK_Y ? a.blocks_x.quotient(blockIdx.x) : 0;
    x = (blockIdx.x - block_y * a.blocks_x.value) * blockDim.x + threadIdx.x;
    y = Layout::RANK_Y ? block_y * blockDim.y + threadIdx.y : 0;
}

template <int number> struct Stage {};
} // namespace pg

// One branch around all of a step's accesses, so that they are issued together.
#define PG_ACCESS(...)                                                                             \
    if (at.count == pg::LANES) {                                                                   \
        constexpr bool full = true;                                                                \
        __VA_ARGS__                                                                                \
    } else if constexpr (pg::LANES > 1) {                                                          \
        constexpr bool full = false;                                                               \
        __VA_ARGS__                                                                                \
    }

#define PG_EACH_LANE(lane) _Pragma("unroll") for (int lane = 0; lane < pg::LANES; lane++)

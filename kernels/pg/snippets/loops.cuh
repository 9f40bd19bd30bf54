// Loops over arrays of any strides. src/engine/loops/loops.h defines the terms, and launch.c beside
// it fills in these structs, whose members are all words of 64 bits.
//
// The user's macros come after this file and before the kernel, so all that the kernel's text needs
// is a function in namespace pg, with a name that no macro is likely to have.
#pragma once
#include "pg/abi/loops.h"
#include "pg/combine.cuh"
#include "pg/fused/positions.cuh"
#include "pg/snippets/carray.cuh"
#include "pg/snippets/visit.cuh"

namespace pg {
template <bool WIDE> using Count = typename choose<WIDE, u64, u32>::type;
template <bool WIDE> using Offset = typename choose<WIDE, i64, i32>::type;

// An element's coordinates along the loop's axes.
template <bool WIDE, int RANK> struct Place {
    Count<WIDE> coordinates[RANK];

    PG_DEVICE Offset<WIDE> offset(const i64 (&strides)[RANK]) const {
        Count<WIDE> sum = 0;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            sum += coordinates[axis] * Count<WIDE>(strides[axis]);
        return sum;
    }
};

// The visited axes, or those of a reduction's result. They are the place's axes from FIRST on.
template <bool WIDE, int RANK, int FIRST = 0, int ALL = RANK> struct Axes {
    i64 count;
    Divisor<i64> extents[RANK];
    i64 counter[ALL];

    PG_DEVICE void locate(Count<WIDE> position, Place<WIDE, ALL> &place) const {
        typedef Count<WIDE> C;
#pragma unroll
        for (int axis = 0; axis < RANK - 1; axis++) {
            const Divisor<i64> &extent = extents[axis];
            const C above =
                Divisor<C>{C(extent.value), C(extent.magic), C(extent.shift)}.quotient(position);
            place.coordinates[FIRST + axis] = position - above * C(extent.value);
            position = above;
        }
        place.coordinates[FIRST + RANK - 1] = position;
    }
};

// An array's elements at one place and the next few, for visit_lanes.
template <class T, int LANES, int ACCESS, bool STORED, class Step> struct LanesAt {
    char *first;
    Step step;
    T held[LANES];

    PG_DEVICE T &element(u64 lane) {
        return *reinterpret_cast<T *>(first + (ACCESS == PG_REPEATED ? 0 : Step(lane) * step));
    }
    PG_DEVICE T &lane(int lane) { return held[lane]; }
    PG_DEVICE void load(u64) {
        if constexpr (ACCESS == PG_PACKED) {
            load_packed(held, first);
        } else {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                held[lane] = element(lane);
        }
    }
    PG_DEVICE void store(u64) {
        if constexpr (STORED && ACCESS == PG_PACKED) {
            store_packed(first, held);
        } else if constexpr (STORED) {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++)
                element(lane) = held[lane];
        }
    }
};

template <class Step> struct CounterAt {
    Step first, step;
    PG_DEVICE Step element(u64 lane) { return first + Step(lane) * step; }
    PG_DEVICE Step lane(int lane) { return element(lane); }
    PG_DEVICE void load(u64) {}
    PG_DEVICE void store(u64) {}
};

template <class T, int RANK, int ACCESS, bool STORED> struct Walked {
    char *data;
    i64 strides[RANK];

    template <int LANES, int AXIS, bool WIDE>
    PG_DEVICE auto lanes(const Place<WIDE, RANK> &place) const {
        typedef Offset<WIDE> Step;
        return LanesAt<T, LANES, ACCESS, STORED, Step>{data + place.offset(strides),
                                                       Step(strides[AXIS])};
    }
};

template <class T, int RANK, int ACCESS, bool STORED, bool WIDE>
PG_DEVICE T &element_at(const Walked<T, RANK, ACCESS, STORED> &array,
                        const Place<WIDE, RANK> &place) {
    return *reinterpret_cast<T *>(array.data + place.offset(array.strides));
}

template <int AXIS, bool WIDE, int RANK, int FIRST, int ALL>
PG_DEVICE CounterAt<Offset<WIDE>> counter_at(const Axes<WIDE, RANK, FIRST, ALL> &axes,
                                             const Place<WIDE, ALL> &place) {
    return {place.offset(axes.counter), Offset<WIDE>(axes.counter[AXIS])};
}

// A map, one element to a thread

template <bool WIDE, int RANK> PG_DEVICE Count<WIDE> thread_of(const Axes<WIDE, RANK> &) {
    return Count<WIDE>(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <bool WIDE, int RANK> PG_DEVICE bool has_element(const Axes<WIDE, RANK> &axes) {
    return thread_of(axes) < Count<WIDE>(axes.count);
}

template <bool WIDE, int RANK> PG_DEVICE Place<WIDE, RANK> place_of(const Axes<WIDE, RANK> &axes) {
    Place<WIDE, RANK> place;
    axes.locate(thread_of(axes), place);
    return place;
}

// A loop that keeps its order needs no counter.
template <bool IN_ORDER, bool WIDE, int RANK>
PG_DEVICE ptrdiff_t position_of(const Axes<WIDE, RANK> &axes, const Place<WIDE, RANK> &place) {
    return IN_ORDER ? thread_of(axes) : Count<WIDE>(place.offset(axes.counter));
}

// What a snippet sees has its slowest axis first.
template <int SHOWN, bool WIDE, int RANK>
PG_DEVICE CIndexer<SHOWN> indexer_at(const Axes<WIDE, RANK> &axes, const Place<WIDE, RANK> &place) {
    CIndexer<SHOWN> indexer{ptrdiff_t(axes.count)};
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        indexer.shape_[RANK - 1 - axis] = axes.extents[axis].value;
        indexer.index_[RANK - 1 - axis] = place.coordinates[axis];
    }
    return indexer;
}

template <int SHOWN, class T, int RANK, int ACCESS, bool STORED>
PG_DEVICE CArray<T, SHOWN> as_raw(const Walked<T, RANK, ACCESS, STORED> &array,
                                  const CIndexer<SHOWN> &indexer) {
    CArray<T, SHOWN> raw{reinterpret_cast<T *>(array.data), indexer.size_};
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        raw.shape_[axis] = indexer.shape_[axis];
        raw.strides_[axis] = array.strides[RANK - 1 - axis];
    }
    return raw;
}

// A map, several lanes to a thread. Only a loop of one axis can end within a thread's lanes.

template <int LANES, bool WIDE, int RANK, class Body, class... Array>
PG_DEVICE void map_walked(const Axes<WIDE, RANK> &axes, Body body, const Array &...arrays) {
    const Count<WIDE> first = thread_of(axes) * LANES, count = axes.count;
    if (first >= count)
        return;
    Place<WIDE, RANK> place;
    axes.locate(first, place);
    visit_lanes<LANES>(0, RANK > 1 ? LANES : count - first, body, counter_at<0>(axes, place),
                       arrays.template lanes<LANES, 0>(place)...);
}

// A reduction

template <bool WIDE, int VISITED, int KEPT> struct Reduction {
    Axes<WIDE, VISITED, 0, VISITED + KEPT> visited;
    Axes<WIDE, KEPT, VISITED, VISITED + KEPT> results;
    char *workspace;
    char *result_copy; // null, or mapped host memory that gets the last output's one element too
};

template <class Loop, class T> PG_DEVICE void copy_for_host(const Loop &loop, const T &result) {
    if (loop.result_copy)
        *reinterpret_cast<Words<T> *>(loop.result_copy) = Words<T>::of(result);
}

// An indexer of which a snippet may ask the size alone.
struct Sized {
    ptrdiff_t size_;
    PG_DEVICE ptrdiff_t size() const { return size_; }
};
template <class Loop> PG_DEVICE Sized size_of_inputs(const Loop &loop) {
    return {ptrdiff_t(loop.visited.count * loop.results.count)};
}
template <class Loop> PG_DEVICE Sized size_of_results(const Loop &loop) {
    return {ptrdiff_t(loop.results.count)};
}

// The user's type may have no constructor without arguments.
template <class T> union Total {
    T value;
    PG_DEVICE Total() {}
};

// Adds an element to the total of its lane, or with one total to that.
template <class T, int TOTALS, class Map, class Merge> struct Adding {
    Total<T> (&totals)[TOTALS];
    Map &map;
    Merge &merge;
    template <class... Value> PG_DEVICE void operator()(u64 lane, const Value &...values) const {
        T &total = totals[TOTALS > 1 ? lane : 0].value;
        total = merge(total, map(values...));
    }
};

// A block takes several lines, with several threads along each, and gridDim.y blocks share a line.
// map(j, i, elements...) gives a value, and finish(total, i, place) stores a result. BATCH steps
// are written out together, so that their loads are under way at once.
template <int LANES, bool COLUMNS, int BATCH, bool WIDE, int VISITED, int KEPT, class T, class Map,
          class Merge, class Finish, class... Array>
PG_DEVICE void reduce_walked(const Reduction<WIDE, VISITED, KEPT> &loop, T identity, Map map,
                             Merge merge, Finish finish, const Array &...arrays) {
    static_assert(sizeof(T) <= PG_MAX_REDUCED_BYTES, "reduce_type may have at most 128 bytes");
    typedef Count<WIDE> C;
    constexpr int TOTALS = COLUMNS ? LANES : 1, PACK = COLUMNS ? 1 : LANES;
    constexpr int AXIS = COLUMNS ? VISITED : 0;
    const u32 along = COLUMNS ? threadIdx.y : threadIdx.x, team = COLUMNS ? blockDim.y : blockDim.x;
    const C line = (COLUMNS ? C(blockIdx.x) * blockDim.x + threadIdx.x
                            : C(blockIdx.x) * blockDim.y + threadIdx.y) *
                   TOTALS;
    const C lines = loop.results.count;
    const C length = line < lines ? C(loop.visited.count) : 0;
    const bool leads = along == 0 && line < lines;

    Total<T> totals[TOTALS];
#pragma unroll
    for (Total<T> &total : totals)
        total.value = identity;
    Place<WIDE, VISITED + KEPT> place = {};
    loop.results.locate(line, place);
    const Adding<T, TOTALS, Map, Merge> adding{totals, map, merge};
    const auto visit = [&](C position, u64 count) {
        loop.visited.locate(position, place);
        visit_lanes<LANES>(0, count, adding, counter_at<AXIS>(loop.visited, place),
                           counter_at<AXIS>(loop.results, place),
                           arrays.template lanes<LANES, AXIS>(place)...);
    };
    const C step = gridDim.y * team * PACK;
    C position = (blockIdx.y * team + along) * PACK;
    if constexpr (BATCH > 1) {
#pragma unroll 1
        for (; position + (BATCH - 1) * step + PACK <= length; position += BATCH * step) {
#pragma unroll
            for (int turn = 0; turn < BATCH; turn++)
                visit(position + turn * step, LANES);
        }
    }
#pragma unroll 1
    for (; position < length; position += step)
        visit(position, PACK > 1 && VISITED == 1 ? length - position : LANES);
#pragma unroll
    for (Total<T> &total : totals)
        total.value = combine<COLUMNS>(total.value, merge);

    if (gridDim.y > 1) {
        char *partials = loop.workspace + PG_COUNTER_BYTES;
#pragma unroll
        for (int lane = 0; lane < TOTALS; lane++) {
            if (leads)
                publish(partials, blockIdx.y * lines + line + lane, totals[lane].value);
            totals[lane].value = identity;
        }
        if (!arrives_last(loop.workspace, blockIdx.x, gridDim.y))
            return;
#pragma unroll 4
        for (u32 block = along; block < (line < lines ? gridDim.y : 0); block += team) {
#pragma unroll
            for (int lane = 0; lane < TOTALS; lane++) {
                T other = identity;
                collect(partials, block * lines + line + lane, other);
                totals[lane].value = merge(totals[lane].value, other);
            }
        }
#pragma unroll
        for (Total<T> &total : totals)
            total.value = combine<COLUMNS>(total.value, merge);
    }
    if (!leads)
        return;
#pragma unroll
    for (int lane = 0; lane < TOTALS; lane++) {
        finish(totals[lane].value, place.offset(loop.results.counter), place);
        place.coordinates[VISITED]++;
    }
}
} // namespace pg

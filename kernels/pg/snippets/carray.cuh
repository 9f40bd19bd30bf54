// The types under which CuPy's snippets know a raw array and the loop's position.
#pragma once
#include "pg/snippets/checking.cuh"

namespace pg {
// Room for a number on each axis. C++ has no empty arrays.
template <int RANK> using PerAxis = ptrdiff_t[RANK ? RANK : 1];
template <class Index> constexpr int length_of = 1 << 30; // unknown, behind a pointer
template <class T, size_t LENGTH> constexpr int length_of<T[LENGTH]> = LENGTH;
} // namespace pg

// A number indexes it as if it were flattened in C order, and an array of numbers by axis.
template <class T, int RANK, bool CONTIGUOUS = false, bool NARROW = false> struct CArray {
    typedef typename pg::choose<NARROW, int, ptrdiff_t>::type index_t;
    typedef T value_type;
    static const int ndim = RANK;
    static const bool c_contiguous = CONTIGUOUS;

    T *data_;
    ptrdiff_t size_;
    pg::PerAxis<RANK> shape_, strides_;
#ifdef PG_CHECKS_INDICES
    pg_snippet_bounds *bounds_; // null if the snippet takes addresses, which may lie outside
#endif

    PG_DEVICE ptrdiff_t size() const { return size_; }
    PG_DEVICE const ptrdiff_t *shape() const { return shape_; }
    PG_DEVICE const ptrdiff_t *strides() const { return strides_; }
    PG_DEVICE T *data() { return data_; }
    PG_DEVICE const T *data() const { return data_; }

    PG_DEVICE T &operator[](ptrdiff_t position) { return *flat(position); }
    PG_DEVICE const T &operator[](ptrdiff_t position) const { return *flat(position); }
    template <class Index, class = decltype(**(Index *)0)>
    PG_DEVICE T &operator[](const Index &index) {
        return *by_axis(index);
    }
    template <class Index, class = decltype(**(Index *)0)>
    PG_DEVICE const T &operator[](const Index &index) const {
        return *by_axis(index);
    }

  private:
    PG_DEVICE T *shifted(index_t bytes) const { return (T *)((char *)data_ + bytes); }

    PG_DEVICE T *flat(ptrdiff_t position) const {
#ifdef PG_CHECKS_INDICES
        if (bounds_ && RANK && size_t(position) >= size_t(size_))
            return pg::report_bad_index<T>(bounds_, position, size_, PG_EXCEEDED_SIZE);
#endif
        if constexpr (CONTIGUOUS)
            return data_ + (RANK ? position : 0);
        index_t bytes = 0;
        size_t rest = position; // a broadcast array has more elements than it spans
#pragma unroll
        for (int axis = RANK - 1; axis > 0; axis--) {
            const size_t extent = shape_[axis];
            const size_t above = size_ >> 32 ? rest / extent : unsigned(rest) / unsigned(extent);
            bytes += index_t(rest - above * extent) * index_t(strides_[axis]);
            rest = above;
        }
        return shifted(bytes + index_t(rest) * index_t(strides_[0]));
    }

    template <class Index> PG_DEVICE T *by_axis(const Index &index) const {
        static_assert(pg::length_of<Index> >= RANK, "the array has more axes than this index");
#ifdef PG_CHECKS_INDICES
        for (int axis = 0; bounds_ && axis < RANK; axis++)
            if (size_t(index[axis]) >= size_t(shape_[axis]))
                return pg::report_bad_index<T>(bounds_, index[axis], shape_[axis],
                                               PG_EXCEEDED_AXIS);
#endif
        index_t bytes = 0;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            bytes += index_t(index[axis]) *
                     index_t(CONTIGUOUS && axis == RANK - 1 ? sizeof(T) : strides_[axis]);
        return shifted(bytes);
    }
};

template <int RANK, bool NARROW = false> struct CIndexer {
    static const int ndim = RANK;

    ptrdiff_t size_;
    pg::PerAxis<RANK> shape_, index_;

    PG_DEVICE ptrdiff_t size() const { return size_; }
    PG_DEVICE const ptrdiff_t *shape() const { return shape_; }
    PG_DEVICE const pg::PerAxis<RANK> &get() const { return index_; }
    PG_DEVICE void set(ptrdiff_t position) {
#pragma unroll
        for (int axis = RANK - 1; axis > 0; axis--) {
            index_[axis] = position % shape_[axis];
            position /= shape_[axis];
        }
        index_[0] = position;
    }
};

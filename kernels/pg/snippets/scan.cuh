// What comes before the text of an InclusiveScanKernel or ExclusiveScanKernel.
#pragma once
#include "pg/primitives/scan.cuh"
#include "pg/snippets/snippet.cuh"

namespace pg {
template <class T, auto join_two, auto first, bool exclusive> struct SnippetScan {
    typedef T In, Value, Out;
    static constexpr bool EXCLUSIVE = exclusive, ONE_ROW = true, MONOTONIC = false;
    static PG_DEVICE T read(const T &x) { return x; }
    static PG_DEVICE T write(const T &x) { return x; }
    static PG_DEVICE T join(const T &a, const T &b) { return join_two(a, b); }
    static PG_DEVICE T neutral() { return first(); }
};
} // namespace pg

// The frame of the kernels of Krylov methods, whose scalars never leave the device.
//
// Between two products with its operator, a method makes a *sweep*: one pass over a few vectors,
// which updates some and takes sums of them. The last block to end then advances the method's
// *state*, its scalars, and decides whether to stop. After that sweeps change nothing, so the host
// can run ahead and look at the state only now and then.
//
// A method has one kernel, and a *phase* for each kind of sweep. The text before this file defines
// T, the type of the vectors. Scalars are kept in double precision.
#pragma once
#include "pg/abi/krylov.h"
#include "pg/combine.cuh"
#include "pg/math/operations.cuh"

namespace pg::krylov {
typedef choose<same<T, f32> || same<T, c64>, f32, f64>::type Real;
typedef choose<is_complex<T>, c128, f64>::type Wide;
constexpr f64 EPSILON = same<Real, f32> ? 0x1p-23 : 0x1p-52;
constexpr int LANES = PG_SWEEP_THREAD_BYTES / sizeof(T);

// How each state starts. The host reads a state as an array of doubles.
struct Progress {
    f64 stop;     // the method's reason, or zero while it goes on
    f64 steps;    // that it has completed
    f64 distance; // the factor by which its error has yet to fall
    f64 settled;  // the step in which it stopped has ended
};

template <class X> PG_DEVICE auto squared_size(X x) {
    if constexpr (is_complex<X>)
        return pycuda::norm(x);
    else
        return x * x;
}

template <class X> PG_DEVICE X conjugate(X x) { return op::conjugate(x); }
PG_DEVICE f64 reciprocal_or_zero(f64 x) { return x == 0 ? 0 : 1 / x; }
PG_DEVICE bool is_negligible(f64 x) { return 1 + Real(x) <= 1; }

template <class X, int count> struct Sums {
    X of[count];
    PG_DEVICE Sums operator+(Sums other) const {
#pragma unroll
        for (int i = 0; i < count; i++)
            other.of[i] = of[i] + other.of[i];
        return other;
    }
};

// In each of its threads.
template <class X> PG_DEVICE X warp_total(X value) {
    return combine_in_warp(
        value, [](X a, X b) { return a + b; }, 1, PG_WARP_THREADS);
}

// In its first thread.
template <class X> PG_DEVICE X block_total(X value) {
    return combine<false>(value, [](X a, X b) { return a + b; });
}

PG_DEVICE char *partials_of(const pg_sweep &call) { return call.workspace + PG_COUNTER_BYTES; }

PG_DEVICE bool ends_last(const pg_sweep &call) {
    if (gridDim.x > 1)
        return arrives_last(call.workspace, 0, gridDim.x);
    __syncthreads();
    return true;
}

// Adds up the sums of all threads. True in the one thread that gets the total, at a time when no
// other needs the state any more.
template <class X> PG_DEVICE bool gets_total(const pg_sweep &call, X &sums) {
    sums = block_total(sums);
    if (gridDim.x == 1)
        return threadIdx.x == 0;
    if (threadIdx.x == 0)
        publish(partials_of(call), blockIdx.x, sums);
    if (!ends_last(call))
        return false;
    X total = {};
#pragma unroll 4
    for (u32 block = threadIdx.x; block < gridDim.x; block += PG_BLOCK_THREADS) {
        collect(partials_of(call), block, sums);
        total = total + sums;
    }
    sums = block_total(total);
    return threadIdx.x == 0;
}

// The elements of this block. Blocks start roughly in order, and a sweep that goes `backward` first
// meets the elements that the one before it has left in the cache.
struct Share {
    i64 first, end;
    PG_DEVICE Share(const pg_sweep &call, bool backward)
        : first((backward ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * call.share),
          end(first + call.share < call.length ? first + call.share : call.length) {}
};

PG_DEVICE T *operand(const pg_sweep &call, int place) {
    return static_cast<T *>(call.operands[place]);
}

// The value of an operand that is 0-d, or `otherwise` if it is left out.
PG_DEVICE Wide scalar(const pg_sweep &call, int place, Wide otherwise = 0) {
    return call.operands[place] ? cast<Wide>(*operand(call, place)) : otherwise;
}

// What most phases are. The first `vectors` operands are vectors, of which the first `written` are
// stored. One that is left out reads as zeros. A phase has:
//
//   a constructor   which takes from the state the factors that its elements need
//   apply           which updates one element of each vector, and adds to the sums
//   finish          if it has sums: one thread gets their totals, and advances the state
template <int written, int vectors, int sum_count = 0> struct Elementwise {
    typedef T Elements[vectors];
    static constexpr bool BACKWARD = false;

    static PG_DEVICE bool runs(Progress &s, const pg_sweep &) {
        if (s.stop)
            s.settled = 1;
        return !s.stop;
    }

    template <class Phase, class State>
    static PG_DEVICE void sweep(State &s, const pg_sweep &call) {
        const Share share(call, Phase::BACKWARD);
        i64 at = share.first + threadIdx.x;
        // Operands may be the same vector, so all loads come before any store.
        Elements lanes[LANES];
        const auto load = [&] {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const i64 i = at + lane * PG_BLOCK_THREADS;
#pragma unroll
                for (int v = 0; v < vectors; v++)
                    lanes[lane][v] = i < share.end && call.operands[v] ? operand(call, v)[i] : T(0);
            }
        };
        load(); // which is under way while the phase works out its factors
        const Phase phase(s, call);
        Real sums[sum_count + 1] = {};
        while (true) {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const i64 i = at + lane * PG_BLOCK_THREADS;
                if (i >= share.end)
                    break;
                phase.apply(lanes[lane], sums);
#pragma unroll
                for (int v = 0; v < written; v++)
                    if (call.operands[v])
                        operand(call, v)[i] = lanes[lane][v];
            }
            if ((at += LANES * PG_BLOCK_THREADS) >= share.end)
                break;
            load();
        }
        if constexpr (sum_count > 0) {
            Sums<f64, sum_count> totals;
#pragma unroll
            for (int i = 0; i < sum_count; i++)
                totals.of[i] = sums[i];
            if (gets_total(call, totals))
                phase.finish(s, call, totals.of);
        }
    }
};

// The first phase of a method, before which the state holds nothing.
template <class Base> struct Opening : Base {
    static PG_DEVICE bool runs(Progress &, const pg_sweep &) { return true; }
};

// A phase that has to complete the step in which the method stops.
template <class Base> struct Closing : Base {
    static PG_DEVICE bool runs(Progress &s, const pg_sweep &) { return !s.settled; }
};

template <class State, class Phase> PG_DEVICE void run_phase(const pg_sweep &call) {
    static_assert(sizeof(State) <= PG_SWEEP_STATE_DOUBLES * sizeof(f64));
    State &state = *static_cast<State *>(call.state);
    if (Phase::runs(state, call))
        Phase::template sweep<Phase>(state, call);
}

// The host names a phase by its place in this list.
template <class State, class... Phases> PG_DEVICE void run_one_of(const pg_sweep &call) {
    int place = 0;
    ((call.phase == place++ ? run_phase<State, Phases>(call) : void()), ...);
}

PG_DEVICE void run_method(const pg_sweep &); // each method's file ends with this
} // namespace pg::krylov

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_krylov(PG_PARAMETER(pg_sweep) call) {
    pg::krylov::run_method(call);
}

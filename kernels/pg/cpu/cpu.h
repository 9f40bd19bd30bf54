// CUDA C++ for the host's compiler: what NVRTC has built in, on top of the launcher's state.
// It includes no system header, since <cmath> alone would triple the time of a compile.
#pragma once
#include "pg/abi/cpu.h"
#include "pg/cpu/vectors.h"

#define PG_CPU 1
#ifndef PG_CPU_FIRST_PASS // which leaves these two for src/device/cpu_source.c to find
#define __global__
#define __shared__ static
#endif
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#pragma GCC visibility push(hidden)
namespace pg_cpu {
static pg_cpu_state state;

template <class T> struct pointer_to { typedef T *type; };
template <class T> struct pointer_to<T &> { typedef T *type; };
template <int... I> struct indices {};
template <int N, int... I> struct count_to : count_to<N - 1, N - 1, I...> {};
template <int... I> struct count_to<0, I...> { typedef indices<I...> type; };

// Of what is no kernel, such as a variable among a module's name expressions.
template <auto kernel> struct entry {
    static constexpr int count = 0;
    static constexpr unsigned sizes[] = {0};
    static constexpr void (*run)(void **) = nullptr;
};
template <class... P, void (*kernel)(P...)> struct entry<kernel> {
    static constexpr int count = sizeof...(P);
    static constexpr unsigned sizes[] = {sizeof(P)..., 0};
    template <int... I> static void unpack(void **arguments, indices<I...>) {
        kernel(*static_cast<typename pointer_to<P>::type>(arguments[I])...);
    }
    static void run(void **arguments) { unpack(arguments, typename count_to<count>::type()); }
};

// What every `extern __shared__` array refers to.
alignas(128) static char shared_bytes[PG_CPU_SHARED_BYTES];
struct dynamic_shared {
    template <class Array> operator Array &() const { return *(Array *)shared_bytes; }
};

template <auto kernel> static constexpr pg_cpu_kernel describe() {
    return {entry<kernel>::run, &state, entry<kernel>::count, entry<kernel>::sizes};
}

template <auto kernel> static bool enlist(pg_cpu_kernel *&first) {
    static pg_cpu_kernel record = describe<kernel>();
    if (!record.code) {
        record.code = (void *)kernel;
        record.next = first;
        first = &record;
    }
    return true;
}

// The value that lane `source` passes, or our own if that lane takes no part.
template <class T> T shuffle(unsigned mask, T value, unsigned source) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    const pg_cpu_exchange *all = state.exchange(mask, bits);
    if (source < 32 && all->present >> source & 1)
        __builtin_memcpy(&value, &all->values[source], sizeof value);
    return value;
}
} // namespace pg_cpu
#pragma GCC visibility pop

// This follows the user's text, so it has no word that a macro there is likely to be called.
template <auto kernel> static constexpr pg_cpu_kernel pg_described = pg_cpu::describe<kernel>();
#define PG_CPU_EXPORT(name)                                                                        \
    extern "C" __attribute__((__visibility__("default"))) const pg_cpu_kernel pg_cpu_##name =      \
        pg_described<name>;

static const uint3 &threadIdx = (uint3 &)pg_cpu::state.thread,
                   &blockIdx = (uint3 &)pg_cpu::state.block;
static const dim3 &blockDim = (dim3 &)pg_cpu::state.block_size,
                  &gridDim = (dim3 &)pg_cpu::state.grid_size;
constexpr int warpSize = 32;

extern "C" int printf(const char *, ...);
extern "C" void *memcpy(void *, const void *, size_t) noexcept;
extern "C" void *memset(void *, int, size_t) noexcept;
extern "C" void *malloc(size_t) noexcept;
extern "C" void free(void *) noexcept;
#define NULL __null

// The launcher turns the signal into an error.
inline void __trap() { __builtin_trap(); }
#define assert(condition)                                                                          \
    ((condition)                                                                                   \
         ? void()                                                                                  \
         : (printf("%s:%d: assertion `%s` failed\n", __FILE__, __LINE__, #condition), __trap()))

// The host's clock, in nanoseconds.
typedef long clock_t;
extern "C" int pg_cpu_clock(int, long *) __asm__("clock_gettime");
inline long long clock64() {
    long now[2];
    pg_cpu_clock(1, now);
    return now[0] * 1000000000ll + now[1];
}
inline clock_t clock() { return clock64(); }
inline void __nanosleep(unsigned) {}

inline void __syncthreads() { pg_cpu::state.barrier(0); }
inline int __syncthreads_count(int vote) { return pg_cpu::state.barrier(vote); }
inline int __syncthreads_or(int vote) { return pg_cpu::state.barrier(vote) != 0; }
inline int __syncthreads_and(int vote) { return pg_cpu::state.barrier(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { pg_cpu::state.exchange(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    return pg_cpu::shuffle(mask, value, (pg_cpu::state.lane & -width) | (lane & (width - 1)));
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    unsigned lane = pg_cpu::state.lane, other = lane ^ bits;
    return pg_cpu::shuffle(mask, value, (other & -width) > (lane & -width) ? lane : other);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    unsigned lane = pg_cpu::state.lane;
    return pg_cpu::shuffle(mask, value, lane % width < delta ? lane : lane - delta);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    unsigned lane = pg_cpu::state.lane;
    return pg_cpu::shuffle(mask, value, lane % width + delta >= width ? lane : lane + delta);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
    const pg_cpu_exchange *all = pg_cpu::state.exchange(mask, vote != 0);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++)
        votes |= unsigned(all->present >> lane & all->values[lane] & 1) << lane;
    return votes;
}
// The lanes that have not returned and do not wait elsewhere.
inline unsigned __activemask() { return pg_cpu::state.exchange(0, 0)->present; }
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    const pg_cpu_exchange *all = pg_cpu::state.exchange(mask, bits);
    unsigned equal = 0;
    for (int lane = 0; lane < 32; lane++)
        equal |= unsigned(all->values[lane] == bits) << lane;
    return equal & all->present;
}
#define PG_WARP_REDUCE(name, update)                                                               \
    template <class T> T name(unsigned mask, T total) {                                            \
        const pg_cpu_exchange *all = pg_cpu::state.exchange(mask, total);                          \
        for (unsigned lane = 0; lane < 32; lane++)                                                 \
            if (T value = all->values[lane];                                                       \
                all->present >> lane & 1 && lane != pg_cpu::state.lane)                            \
                total = update;                                                                    \
        return total;                                                                              \
    }
PG_WARP_REDUCE(__reduce_add_sync, total + value)
PG_WARP_REDUCE(__reduce_min_sync, value < total ? value : total)
PG_WARP_REDUCE(__reduce_max_sync, value > total ? value : total)
PG_WARP_REDUCE(__reduce_and_sync, total &value)
PG_WARP_REDUCE(__reduce_or_sync, total | value)
PG_WARP_REDUCE(__reduce_xor_sync, total ^ value)
#undef PG_WARP_REDUCE
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// Threads give way only at barriers, so plain updates are atomic.
#define PG_ATOMIC(name, update)                                                                    \
    template <class T, class U> T name(T *at, U given) {                                           \
        const T old = *at, value = given;                                                          \
        *at = update;                                                                              \
        return old;                                                                                \
    }                                                                                              \
    template <class T, class U> T name##_block(T *at, U given) { return name(at, given); }         \
    template <class T, class U> T name##_system(T *at, U given) { return name(at, given); }
PG_ATOMIC(atomicAdd, old + value)
PG_ATOMIC(atomicSub, old - value)
PG_ATOMIC(atomicExch, value)
PG_ATOMIC(atomicMin, value < old ? value : old)
PG_ATOMIC(atomicMax, value > old ? value : old)
PG_ATOMIC(atomicAnd, old &value)
PG_ATOMIC(atomicOr, old | value)
PG_ATOMIC(atomicXor, old ^ value)
PG_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
PG_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef PG_ATOMIC
template <class T, class U, class V> T atomicCAS(T *at, U expected, V value) {
    const T old = *at;
    *at = old == T(expected) ? T(value) : old;
    return old;
}

template <class T> T __ldg(const T *at) { return *at; }
template <class T> T __ldcg(const T *at) { return *at; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

#include "pg/cpu/math.h"

// After the math functions, which it uses.
#include "pg/cpu/intrinsics.h"

#ifdef PG_CPU_FIRST_PASS // built-in kernels include this where they need it
#include "pg/cpu/special.h"
#endif

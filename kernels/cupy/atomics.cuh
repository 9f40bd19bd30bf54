// The atomic functions for types that CUDA's own leave out. Each is a template, so that it gives
// way to one that a program defines for itself.
#pragma once
#include "cupy/carray.cuh"
#include "cupy/complex.cuh"

extern "C++" {
// Each part is added atomically, though not the two together.
#define PG_ADD(T)                                                                                  \
    template <class = void> PG_DEVICE complex<T> atomicAdd(complex<T> *at, complex<T> z) {         \
        return {atomicAdd((T *)at, z.real()), atomicAdd((T *)at + 1, z.imag())};                   \
    }
PG_ADD(float)
PG_ADD(double)
#undef PG_ADD

template <class = void> PG_DEVICE long long atomicAdd(long long *at, long long value) {
    return atomicAdd((unsigned long long *)at, (unsigned long long)value);
}

namespace pg {
// Replaces a value by change(value), and returns the old one. `Word` is an integer of its size.
template <class Word, class T, class Change> PG_DEVICE T update_atomically(T *at, Change change) {
    Word seen = *(volatile Word *)at, expected;
    do {
        expected = seen;
        seen = atomicCAS((Word *)at, expected, bit_cast<Word>(T(change(bit_cast<T>(expected)))));
    } while (seen != expected);
    return bit_cast<T>(seen);
}
} // namespace pg

#define PG_UPDATE(name, T, Word, result)                                                           \
    template <class = void> PG_DEVICE T name(T *at, T value) {                                     \
        return pg::update_atomically<Word>(at, [=](T old) { return result; });                     \
    }
PG_UPDATE(atomicMin, float, pg::u32, fminf(old, value))
PG_UPDATE(atomicMax, float, pg::u32, fmaxf(old, value))
PG_UPDATE(atomicMin, double, pg::u64, fmin(old, value))
PG_UPDATE(atomicMax, double, pg::u64, fmax(old, value))
#if defined(PG_CPU) || __CUDA_ARCH__ >= 700 // for a 16-bit CAS
PG_UPDATE(atomicAdd, float16, pg::u16, old + value)
#endif
#undef PG_UPDATE
}

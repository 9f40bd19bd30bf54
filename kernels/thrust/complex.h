// Thrust's own header needs the host's C++ library. Its type has the same layout and functions.
// What CuPy adds to Thrust is here too, in the type's namespace, where calls find it unqualified.
#pragma once
#include "pycuda-complex.hpp"

extern "C++" {
namespace pycuda {
#define PG_TEST template <class T> PG_DEVICE bool
PG_TEST isnan(complex<T> z) { return ::isnan(z.real()) || ::isnan(z.imag()); }
PG_TEST isinf(complex<T> z) { return ::isinf(z.real()) || ::isinf(z.imag()); }
PG_TEST isfinite(complex<T> z) { return ::isfinite(z.real()) && ::isfinite(z.imag()); }
#undef PG_TEST

// NumPy's order: by the real parts, then by the imaginary ones. A NaN in any part gives false.
#define PG_ORDER(relation, strict)                                                                 \
    template <class A, class B> PG_DEVICE bool operator relation(complex<A> a, complex<B> b) {     \
        return a.real() == b.real() ? a.imag() relation b.imag()                                   \
                                    : a.real() strict b.real() && !isnan(a) && !isnan(b);          \
    }                                                                                              \
    template <class T, class N, class = if_number<N>>                                              \
    PG_DEVICE bool operator relation(complex<T> z, N x) {                                          \
        return z relation complex<T>(x);                                                           \
    }                                                                                              \
    template <class T, class N, class = if_number<N>>                                              \
    PG_DEVICE bool operator relation(N x, complex<T> z) {                                          \
        return complex<T>(x) relation z;                                                           \
    }
PG_ORDER(<, <)
PG_ORDER(<=, <)
PG_ORDER(>, >)
PG_ORDER(>=, >)
#undef PG_ORDER

#define PG_COMPLEX template <class T> PG_DEVICE complex<T>
PG_COMPLEX min(complex<T> a, complex<T> b) { return isnan(a) || b < a ? b : a; }
PG_COMPLEX max(complex<T> a, complex<T> b) { return isnan(a) || a < b ? b : a; }
PG_COMPLEX rint(complex<T> z) { return {::rint(z.real()), ::rint(z.imag())}; }
PG_COMPLEX log2(complex<T> z) { return log(z) / pg::ln2<T>; }
PG_COMPLEX log1p(complex<T> z) { return log(z + 1); }
PG_COMPLEX expm1(complex<T> z) { return exp(z) - 1; }
#undef PG_COMPLEX
} // namespace pycuda

namespace thrust {
using namespace pycuda;
}
}

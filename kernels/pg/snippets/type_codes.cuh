// What a type is, as one number that the compiler works out: `const float *` is
// code('f', 4, CONST_POINTER). pygpu/_kernels/parameters.py decodes these for the parameters of
// whole kernels, and type_checks.cuh compares them with dtypes.
#pragma once

// Not `pg`, which a whole kernel's source may use as a name.
namespace pg_types {
// `kind` is NumPy's letter: 'V' for a struct, or for any type that is not a number.
enum Form { VALUE, POINTER, CONST_POINTER, REFERENCE, CONST_REFERENCE };
constexpr unsigned VECTOR = 1 << 15; // marks a pointer to three or four such numbers at a time
constexpr unsigned code(char kind, unsigned size, Form form = VALUE) {
    return size << 16 | form << 8 | kind;
}

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> T &some();

template <class T> struct Bare { typedef T type; };
template <class T> struct Bare<const T> { typedef T type; };
template <class T> struct Bare<volatile T> { typedef T type; };
template <class T> struct Bare<const volatile T> { typedef T type; };
template <class T> struct Bare<T *__restrict__> { typedef T *type; };
template <class T> struct Bare<T *const __restrict__> { typedef T *type; };
template <class T> using bare = typename Bare<T>::type;

// The overloads that take an int are tried first, and drop out for a type that lacks what they ask.
template <class T, class Part = bare<typename T::value_type>, class = decltype(some<T>().imag())>
constexpr bool is_complex(int) {
    return sizeof(T) == 2 * sizeof(Part) && (same<Part, float> || same<Part, double>);
}
template <class T> constexpr bool is_complex(...) { return same<T, float2> || same<T, double2>; }
template <class T, class = decltype(some<T>() * 2)> constexpr bool multiplies(int) { return true; }
template <class T> constexpr bool multiplies(...) { return false; }

// `Half` is the source's own __half, which may come from the toolkit or from pg/snippets/half.cuh.
template <class T, class Half> constexpr char kind_of() {
    if constexpr (__is_enum(T))
        return kind_of<__underlying_type(T), Half>();
    else if constexpr (__is_class(T) || __is_union(T))
        return same<T, Half> ? 'f' : is_complex<T>(0) ? 'c' : 'V';
    else if constexpr (!multiplies<T>(0))
        return 'V';
    else if constexpr (sizeof(T) > 8)
        return 'V';
    else
        return same<T, bool> ? 'b' : T(0.5) != T(0) ? 'f' : T(-1) < T(0) ? 'i' : 'u';
}

// Of what a pointer points to. A struct has no size here, since it may be only declared.
template <class T, class Half> struct Element {
    static constexpr unsigned of(Form form) {
        typedef bare<T> Plain;
        if constexpr (!same<T, Plain>)
            return Element<Plain, Half>::of(form);
        else if constexpr (same<T, void>)
            return code('V', 0, form);
        else if constexpr (same<T, float3> || same<T, float4>)
            return code('f', 4, form) | VECTOR;
        else if constexpr (same<T, double3> || same<T, double4>)
            return code('f', 8, form) | VECTOR;
        else if constexpr (kind_of<T, Half>() == 'V')
            return code('V', 0, form);
        else
            return code(kind_of<T, Half>(), sizeof(T), form);
    }
};
template <class T, class Half, size_t N> struct Element<T[N], Half> : Element<T, Half> {};
template <class T, class Half> struct Element<T *, Half> : Element<size_t, Half> {};

template <class T, class Half> struct Parameter {
    static constexpr unsigned CODE = code(kind_of<T, Half>(), sizeof(T));
};
template <class T, class Half> struct Parameter<T *, Half> {
    static constexpr unsigned CODE =
        Element<T, Half>::of(same<T, const T> ? CONST_POINTER : POINTER);
};
template <class T, class Half> struct Parameter<T &, Half> {
    static constexpr unsigned CODE =
        Element<T, Half>::of(same<T, const T> ? CONST_REFERENCE : REFERENCE);
};

// The linker's name for whatever is instantiated with this type spells out the numbers.
template <unsigned... code> struct Codes {};
template <class Half, class... P>
Codes<Parameter<bare<P>, Half>::CODE...> parameters_of(void (*kernel)(P...), Half *);
} // namespace pg_types

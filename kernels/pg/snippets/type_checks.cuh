// For the assertions that pygpu/_kernels/type_checks.py puts after a snippet's preamble, which is
// why no name that they use is one that a user's macro may have.
#pragma once
#include "pg/snippets/type_codes.cuh"

#ifdef PG_CPU
#define PG_OFFSET(Type, member) __builtin_offsetof(Type, member)
#else
#define PG_OFFSET(Type, member) ((size_t)__INTADDR__(&((Type *)0)->member))
#endif

namespace pg_types {
template <class T> struct Item { typedef bare<T> type; };
template <class T, size_t N> struct Item<T[N]> : Item<T> {};
} // namespace pg_types

// Whether a type, or an array of them, holds what a dtype of this kind and these sizes does. Where
// either is a struct, only the size can be compared.
template <class T, class Half> constexpr bool pg_fits(char kind, size_t size, size_t item_size) {
    typedef typename pg_types::Item<T>::type Item;
    const char own = pg_types::kind_of<Item, Half>();
    const bool both_whole = (own == 'i' || own == 'u' || own == 'b') && kind != 'f' && kind != 'c';
    const bool sign_is_free = __is_enum(Item) || own == 'b' || kind == 'b';
    return sizeof(T) == size &&
           (own == 'V' || kind == 'V' ||
            (sizeof(Item) == item_size && (own == kind || (both_whole && sign_is_free))));
}

// Sorting moves elements as raw Bits, and compares the unsigned keys that are made from them.
// The text before it defines the types Element, Bits and Count.
#pragma once
#include "pg/abi/sort.h"
#include "pg/types.cuh"

namespace pg {
typedef choose<sizeof(Bits) == 8, u64, u32>::type Key;

// NumPy's order: both zeros are equal, and NaNs are equal and last in either direction.
struct Order {
    static constexpr Key ALL = Bits(~0ull), SIGN = ALL / 2 + 1;
    Key flip; // ALL to descend, else 0

    PG_DEVICE explicit Order(bool descending) : flip(descending ? ALL : 0) {}

    template <class T = Element> PG_DEVICE Key key(Bits bits) const {
        if constexpr (is_integer<T>) {
            return bits ^ (is_signed<T> ? SIGN : 0) ^ flip;
        } else {
            const auto value = widen(bit_cast<T>(bits));
            if constexpr (same<T, f16>)
                bits = value == 0 ? 0 : bits;
            else
                bits = bit_cast<Bits>(value + T(0));
            const Key negative = (0 - Key(bits >> (8 * sizeof(Bits) - 1))) & ALL;
            return value != value ? ALL : bits ^ (negative | SIGN) ^ flip;
        }
    }

    // Bits whose key is ALL. A stable sort leaves such padding at the end.
    PG_DEVICE Bits padding() const {
        return Bits(is_integer<Element> ? ALL ^ flip ^ (is_signed<Element> ? SIGN : 0) : ALL);
    }
};
} // namespace pg

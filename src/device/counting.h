/* Counting the items of an array, and the pieces that cover a length. */
#ifndef PG_COUNTING_H
#define PG_COUNTING_H

#include <stddef.h>
#include <stdint.h>

#define PG_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Unsigned, so that it serves sizes too, and no int64 count overflows. */
static inline int64_t pg_divide_up(uint64_t count, uint64_t each) {
    return (int64_t)((count + each - 1) / each);
}

/* Neither is negative. */
static inline int64_t pg_greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline size_t pg_round_up(size_t size, size_t unit) {
    return (size_t)pg_divide_up(size, unit) * unit;
}

#endif

/* Seconds from an arbitrary start, on a clock that never goes back. */
#ifndef PG_CLOCK_H
#define PG_CLOCK_H

#include <time.h>

static inline double pg_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif

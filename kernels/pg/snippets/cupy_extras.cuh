// The rest of what CuPy's snippets lean on. It follows cupy/carray.cuh, which has float16.
#pragma once
#ifdef PG_CPU
#include "pg/cpu/special.h"
#endif

typedef unsigned uint;

// Templates, so that no other number is converted to float16 to call them.
#define PG_OF_HALVES(name)                                                                         \
    template <class H, char(*)[pg::same<H, float16> ? 1 : -1] = nullptr>                           \
    PG_DEVICE H name(H x, H y) {                                                                   \
        return f##name##f(x, y);                                                                   \
    }
PG_OF_HALVES(min)
PG_OF_HALVES(max)
#undef PG_OF_HALVES

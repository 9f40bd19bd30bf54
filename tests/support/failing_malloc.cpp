// For LD_PRELOAD: fails one of the host allocations that pygpu's extension makes.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>

static long countdown = -1;

// Returns whether the failure that the previous call asked for has happened.
extern "C" int fail_allocation(long after) {
    int happened = countdown < 0;
    countdown = after;
    return happened;
}

static bool fails(void *caller) {
    Dl_info place;
    return countdown >= 0 && dladdr(caller, &place) && strstr(place.dli_fname, "/pygpu/_core.") &&
           countdown-- == 0;
}

#define INTERPOSE(Result, name, parameters, arguments, failure)                                    \
    extern "C" Result name parameters noexcept {                                                   \
        static Result(*next) parameters;                                                           \
        if (!next)                                                                                 \
            next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, #name));                      \
        return fails(__builtin_return_address(0)) ? failure : next arguments;                      \
    }
INTERPOSE(void *, malloc, (size_t size), (size), nullptr)
INTERPOSE(void *, calloc, (size_t count, size_t size), (count, size), nullptr)
INTERPOSE(char *, strdup, (const char *text), (text), nullptr)
INTERPOSE(FILE *, open_memstream, (char **text, size_t *size), (text, size), nullptr)
INTERPOSE(int, posix_memalign, (void **to, size_t unit, size_t size), (to, unit, size), 1)

/* A fast hash for table slots, file names and checksums. Keys are always compared in full. */
#ifndef PG_HASH_H
#define PG_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t pg_hash(const void *data, size_t size) {
    const char *bytes = data;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 29;
    }
    word = 0;
    memcpy(&word, bytes, size);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

#endif

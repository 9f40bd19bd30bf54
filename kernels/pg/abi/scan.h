/* Launching the single-pass scan and compaction. A tile is the stretch of elements that one block
 * takes; primitives/lookback.cuh says how it learns the total of those before it. */
#ifndef PG_ABI_SCAN_H
#define PG_ABI_SCAN_H

#include "pg/abi/common.h"

#define PG_TILE_THREADS PG_BLOCK_THREADS

/* The values that each thread of a scan holds in registers, by the size of one. */
#define PG_SCAN_VALUES(bytes)                                                                      \
    (4 % (bytes) == 0 ? 32 : (bytes) == 8 ? 16 : (bytes) <= 16 ? 8 : (bytes) <= 64 ? 2 : 1)

/* The tiles' progress is zeroed memory of 64-bit words. The first counts the tiles that have been
 * claimed. The rest are a tree of totals, level after level, with a word for each four bytes of a
 * total. The levels above the first have at most tiles / 32 + tiles / 32**2 + ... nodes. */
#define PG_PROGRESS_TREE_START 1
#define PG_PROGRESS_WORDS(tiles, total_bytes)                                                      \
    (PG_PROGRESS_TREE_START + ((tiles) + (tiles) / 31 + 1) * (((total_bytes) + 3) / 4))

#endif

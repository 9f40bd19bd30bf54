/* From source to a loaded module: out of the cache on disk, or else through the compiler. */
#ifndef PG_MODULES_H
#define PG_MODULES_H

#include "runtime/compiler.h"
#include "runtime/context.h"

/* Whether the source's image was on disk. If so it gives the loaded module and the image. Either
 * may be NULL, and the caller owns what it asks for. */
bool pg_module_from_disk(pg_context *, const pg_source *, void **module, pg_bytes *image);
/* Has the source compiled, and its image put on disk. */
pg_job *pg_module_order(pg_context *, const pg_source *, bool awaited);
int pg_module_load(pg_context *, const pg_bytes *image, void **module);

#endif

/* A request: one operation, as requests.c describes it and record.c puts it on a tape.
 * Private to the engine. */
#ifndef PG_REQUEST_H
#define PG_REQUEST_H

#include "engine/tape/tape.h"

typedef struct {
    pg_context *context;
    pg_node node; /* to append, less its arguments. A scatter stores its second input instead. */
    const pg_input *inputs;
    int input_count;
    const pg_view *space; /* gives the shape that the operation runs over */
    const pg_view *out;
    const pg_view *gathered; /* the source of a gather or a roll, or NULL */
    const int64_t *shifts;   /* if `gathered` is rolled rather than indexed */
    pg_role out_role;
    uint32_t reduced_axes;
} pg_request;

int pg_submit(const pg_request *);

#endif

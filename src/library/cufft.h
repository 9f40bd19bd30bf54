/* cuFFT, behind a small cache of plans for each device.
 *
 * A plan owns no work area. Each run takes one from the pool and gives it back, so an idle plan
 * holds little memory, and two streams never share an area while either may still use it. */
#ifndef PG_CUFFT_H
#define PG_CUFFT_H

#include "library/fft_layout.h"
#include "runtime/context.h"

/* Loads the library, if the device needs it. Both functions may leave the lock for a while. */
int pg_cufft_load(pg_context *);

/* The addresses have passed the gate for this stream. Sets *started once the input may have been
 * overwritten. */
int pg_cufft_run(pg_context *, const pg_fft_calls *, pg_address in, pg_address out, bool inverse,
                 pg_stream *, bool *started);

#endif

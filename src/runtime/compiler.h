/* The threads that compile, shared by all devices. Nothing here needs a device's lock.
 *
 * They start when there is work and end when there is none, and are few enough for the cores that
 * the process may use. They call neither Python nor the driver: whoever wants a kernel loads the
 * image. A forked child starts its own, and takes up the jobs that were unfinished. */
#ifndef PG_COMPILER_H
#define PG_COMPILER_H

#include "device/device.h"

typedef struct pg_job pg_job;

/* Callers that could go on ordering kernels stop at so many unfinished jobs. */
enum { PG_MAX_JOBS = 48 };

/* Copies the source and the environment, and returns a job that the caller must release. A job with
 * the same `key` is shared, and the image goes to the disk cache under it; it is NULL for a source
 * that cannot be cached. Jobs that are not `awaited` come last, and leave half of the threads to
 * those that are. */
pg_job *pg_job_start(pg_device *, const pg_source *, const pg_bytes *key, bool awaited);
/* Says that work now waits for it. */
void pg_job_hurry(pg_job *);
bool pg_job_is_done(const pg_job *);
/* Of a job that is done: its image, which stays the job's, or NULL with its error recorded. That is
 * PG_NOT_READY if a Ctrl-C ended the compiler, and the source should be given again. */
const pg_bytes *pg_job_image(const pg_job *);
/* A job that nobody holds is dropped or cancelled. Takes NULL. */
void pg_job_release(pg_job *);

/* How many jobs are unfinished: all, or only the awaited ones. */
int pg_unfinished_jobs(bool awaited);
/* How many can run side by side. */
int pg_compiler_threads(void);

/* Call it before looking at any job, so that pg_wait_for_jobs cannot miss one's end. */
void pg_watch_jobs(void);
/* Blocks until a job has ended since this thread's pg_watch_jobs, and returns true, or until so
 * many seconds have passed. */
bool pg_wait_for_jobs(double seconds);
/* For the end of the process, as NVRTC must not be running when its destructors do. It begins no
 * more jobs, and cancels the awaited ones. Any others that have begun are kernels that proved worth
 * having, and are left to reach the disk. */
void pg_stop_compiling(void);

/* Makes the cpu device also compile every source with NVRTC for this architecture, so that a
 * machine without a GPU checks what a GPU would run. 0 turns it off. */
extern _Atomic int pg_cross_check_architecture;

#endif

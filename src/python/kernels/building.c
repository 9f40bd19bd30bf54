#include "python/kernels/building.h"

#include "runtime/modules.h"

/* The job that made the image, which the caller releases; or NULL. */
static pg_job *compile(pg_context *context, const pg_source *source) {
    for (;;) {
        pg_job *job = NULL;
        int status = PG_LOCKED(context, (job = pg_module_order(context, source, true)) ? 0 : -1);
        while (status == 0 && (pg_watch_jobs(), !pg_job_is_done(job)))
            status = pg_await_compiler();
        if (status == 0 && pg_job_image(job))
            return job;
        bool was_interrupted = status == 0 && pg_last_error_kind() == PG_NOT_READY;
        pg_job_release(job);
        if (!was_interrupted)
            return pg_raise(), NULL;
    }
}

int pg_build_module(pg_context *context, const pg_source *source, void **module, PyObject **image) {
    pg_bytes stored = {0};
    pg_job *job = NULL;
    const pg_bytes *found = &stored;
    int status = PG_LOCKED(context, pg_module_from_disk(context, source, module, &stored));
    if (status == 0) {
        found = (job = compile(context, source)) ? pg_job_image(job) : NULL;
        status = !found   ? -1
                 : module ? PG_ALLOCATING(context, pg_module_load(context, found, module))
                          : 0;
    }
    if (status >= 0 && image &&
        !(*image = PyBytes_FromStringAndSize(found->data, (Py_ssize_t)found->size)))
        status = -1;
    pg_job_release(job);
    free(stored.data);
    return status < 0 ? -1 : 0;
}

/* Waits that Ctrl-C can end.
 *
 * Nothing interrupts the driver's own waits, and some happen under the device's lock. So before
 * one, we poll with no lock held and nothing half done, and run Python's signal handlers in
 * between. Polling costs a few driver calls, so a loop of short waits goes without. */
#include "python/driver/driver.h"

#include "device/clock.h"

static const double SHORT_ROUND = 500e-6, SLICE = 0.05;
enum { SHORT_ROUNDS_TO_TRUST = 3, NAP_NANOSECONDS = 200000 };

typedef int (*done_test)(pg_device *, void *handle);

/* A round lasts from the start of one wait to the start of the next. */
static int short_rounds; /* how many in a row were short */

void pg_expect_long_wait(void) { short_rounds = 0; }

static bool in_tight_loop(void) {
    static double previous;
    double now = pg_seconds();
    if (now - previous > SHORT_ROUND)
        short_rounds = 0;
    else if (short_rounds < SHORT_ROUNDS_TO_TRUST)
        short_rounds++;
    previous = now;
    return short_rounds == SHORT_ROUNDS_TO_TRUST;
}

/* Spins at first, as the driver would, since waking from sleep is slow. */
static int poll_until_done(pg_device *device, done_test is_done, void *handle) {
    for (bool napping = false;; napping = true) {
        void *paused = pg_host.pause();
        double end = pg_seconds() + SLICE;
        int done;
        while (!(done = is_done(device, handle)) && pg_seconds() < end)
            if (napping)
                nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        pg_host.resume(paused);
        if (done)
            return done < 0 ? pg_raise() : 0;
        if (PyErr_CheckSignals() < 0)
            return -1;
    }
}

int pg_await_stream(pg_context *context, pg_stream *stream, pg_storage *wanted) {
    pg_device *device = context->device;
    if (in_tight_loop())
        return 0;
    if (wanted) {
        /* On an idle device, the reader launches the pending work itself. On a busy one that work
         * is queued now, so that the device has no gap before it. */
        int done = PG_CALL(device, stream_is_done, stream->native);
        if (done)
            return done < 0 ? pg_raise() : 0;
        if (PG_ALLOCATING(context, pg_gate(wanted, PG_READ, stream)) < 0)
            return -1;
    }
    return poll_until_done(device, device->backend->stream_is_done, stream->native);
}

int pg_await_event(pg_context *context, void *event) {
    pg_device *device = context->device;
    return in_tight_loop() ? 0 : poll_until_done(device, device->backend->event_is_done, event);
}

int pg_synchronize(pg_context *context, pg_stream *stream) {
    if (PG_ALLOCATING(context, pg_flush(context)) < 0 ||
        pg_await_stream(context, stream ? stream : &context->default_stream, NULL) < 0)
        return -1;
    if (pg_wait(context, stream) < 0)
        return pg_raise();
    pg_release_finished();
    return 0;
}

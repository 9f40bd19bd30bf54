/* Whether a value that a transform has consumed will be wanted again.
 *
 * In x = ifft2(fft2(x) * h), the old x and the product are still alive when their kernels are
 * launched, and storing them would add half to the traffic. But in a deconvolution the estimate is
 * consumed in just the same way, and is needed at the next step. Nothing on the tape tells the two
 * apart, so each line of the user's program gets a record of how its values have fared. */
#include "engine/tape/promise.h"
#include "runtime/hash.h"

enum {
    /* Computing a value again costs about twice what storing it would have. */
    LOSS = 2,
    MAX_CREDIT = 8,
    /* After so many stores it is tried once more, as the line may since have other callers. */
    STORES_BEFORE_RETRYING = 1024,
    /* A loop that keeps every step's value would keep all that each was computed from. */
    MAX_UNSTORED = 2,
};

pg_forecast *pg_forecast_for(const pg_tape *tape, const pg_operand *write) {
    const pg_storage *storage = write->view.storage;
    const pg_node *node = &tape->nodes[write->node];
    uint64_t facts[] = {(uintptr_t)storage->promise->origin, storage->size,
                        (uint64_t)node->kind << 16 | (uint64_t)node->code << 8 | node->dtype};
    uint64_t subject = pg_hash(facts, sizeof facts);
    pg_forecast *forecast = &storage->context->engine->forecasts[subject % PG_FORECASTS];
    if (forecast->subject != subject)
        *forecast = (pg_forecast){subject, 0, forecast->unstored};
    return forecast;
}

bool pg_forecast_spares(const pg_forecast *forecast) {
    return forecast->credit >= 0 && forecast->unstored < MAX_UNSTORED;
}

void pg_forecast_note_use(pg_forecast *forecast, struct pg_promise *shelved) {
    forecast->credit += forecast->credit < MAX_CREDIT;
    if (!shelved)
        return;
    pg_forecast_forget(shelved);
    shelved->forecast = forecast;
    forecast->unstored++;
}

void pg_forecast_forget(struct pg_promise *promise) {
    if (promise->forecast)
        promise->forecast->unstored--;
}

void pg_forecast_note_miss(pg_forecast *forecast) {
    forecast->credit = forecast->credit >= LOSS ? forecast->credit - LOSS : -STORES_BEFORE_RETRYING;
}

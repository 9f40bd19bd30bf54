/* Requests that cannot go on a tape as they are, and become several. */
#include <string.h>

#include "engine/tape/promise.h"
#include "engine/tape/request.h"

int pg_record_through_temporary(const pg_request *r) {
    pg_view temporaries[PG_MAX_INPUTS];
    pg_input inputs[PG_MAX_INPUTS];
    pg_request detour = *r;
    int count = 0, status = -1;
    if (r->out_role == PG_ROLE_SCATTER) { /* it keeps most of its output, so copy the inputs */
        detour.inputs = memcpy(inputs, r->inputs, (size_t)r->input_count * sizeof *inputs);
        for (pg_input *input = inputs; input < inputs + r->input_count; input++) {
            if (input->kind != PG_INPUT_ARRAY)
                continue;
            pg_view *copy = &temporaries[count++];
            if (pg_view_allocate_like(copy, input->view, input->view->dtype, 'K') < 0 ||
                pg_record_copy(input->view, copy) < 0 ||
                pg_gate(copy->storage, PG_READ, &r->context->default_stream) < 0)
                goto done;
            input->view = copy;
        }
        status = pg_submit(&detour);
    } else {
        detour.out = &temporaries[count++];
        if (pg_view_allocate_like(temporaries, r->out, r->out->dtype, 'K') == 0 &&
            pg_submit(&detour) == 0)
            status = pg_record_copy(temporaries, r->out);
    }
done:
    while (count--)
        pg_storage_release(temporaries[count].storage);
    return status;
}

static const pg_view *escaped_view(const pg_request *r, int number) {
    const pg_view *view = number == r->input_count              ? r->gathered
                          : pg_reads_memory(&r->inputs[number]) ? r->inputs[number].view
                                                                : NULL;
    return view && view->storage->escaped ? view : NULL;
}

bool pg_snapshots_pay(const pg_request *r) {
    enum { RATIO = 8 };
    size_t bytes = 0;
    for (int i = 0; i <= r->input_count; i++)
        bytes += escaped_view(r, i) ? pg_snapshot_bytes(escaped_view(r, i), NULL) : 0;
    return r->out->storage->promise && bytes <= pg_view_bytes(r->out) / RATIO;
}

int pg_record_on_snapshots(const pg_request *r) {
    pg_view snapshots[PG_MAX_INPUTS + 1];
    pg_input inputs[PG_MAX_INPUTS];
    pg_request detour = *r;
    detour.inputs = memcpy(inputs, r->inputs, (size_t)r->input_count * sizeof *inputs);
    int count = 0, status = -1;
    for (int i = 0; i <= r->input_count; i++) {
        if (!escaped_view(r, i))
            continue;
        pg_view_copy(&snapshots[count], escaped_view(r, i));
        if (pg_take_snapshot(&snapshots[count], NULL) < 0)
            goto done;
        *(i < r->input_count ? &inputs[i].view : &detour.gathered) = &snapshots[count++];
    }
    status = pg_submit(&detour);
done:
    while (count--)
        pg_storage_release(snapshots[count].storage);
    return status;
}

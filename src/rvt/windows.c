/* The stored windows' values, on demand from a recording. */
#include <stdlib.h>

#include "core/parallel.h"
#include "core/util.h"
#include "rvt/assembler.h"
#include "rvt/config.h"
#include "rvt/timeline.h"

typedef struct {
    evf_timeline timeline;
    evf_assembler *assembler;
} seat;

struct evf_rvt_windows {
    evf_reader *reader;
    evf_rvt_layout layout;
    evf_backend backend;
    seat *seats[EVF_MAX_THREADS]; /* One for each thread that has worked. */
};

evf_status evf_rvt_windows_open(const evf_rvt_config *config, evf_reader *reader,
                                evf_rvt_windows **windows, evf_error *err) {
    evf_rvt_layout layout;
    EVF_TRY(evf_resolve_layout(config, reader, &layout, err));
    EVF_TRY(evf_backend_check(config->tensor.backend, err));
    *windows = calloc(1, sizeof **windows);
    if (!*windows)
        return evf_fail_memory(err);
    (*windows)->reader = reader;
    (*windows)->layout = layout;
    (*windows)->backend = config->tensor.backend;
    return EVF_OK;
}

static void vacate(seat **place) {
    if (!*place)
        return;
    evf_timeline_release(&(*place)->timeline);
    evf_assembler_destroy((*place)->assembler);
    free(*place);
    *place = NULL;
}

void evf_rvt_windows_close(evf_rvt_windows *windows) {
    for (size_t i = 0; windows && i < EVF_MAX_THREADS; i++)
        vacate(&windows->seats[i]);
    free(windows);
}

const evf_rvt_layout *evf_rvt_windows_layout(const evf_rvt_windows *windows) {
    return &windows->layout;
}

typedef struct {
    evf_rvt_windows *self;
    const evf_block_table *table;
    const int64_t *ends;
    const evf_context *context;
    unsigned threads;
    uint8_t *out;
} request;

static evf_status occupy(const request *r, seat **place, evf_error *err) {
    const evf_rvt_windows *self = r->self;
    if (!(*place = calloc(1, sizeof **place)))
        return evf_fail_memory(err);
    EVF_TRY(evf_timeline_init(&(*place)->timeline, self->reader, r->table,
                              self->layout.sensor_width, true, err));
    return evf_assembler_create(&self->layout, self->backend, r->threads, &(*place)->assembler,
                                err);
}

static evf_status build(const request *r, seat **place, size_t index, const evf_context *context,
                        evf_error *err) {
    if (!*place)
        EVF_TRY(occupy(r, place, err));
    seat *s = *place;
    const evf_rvt_layout *layout = &r->self->layout;
    uint64_t edges[EVF_MAX_STACK_BINS + 1];
    EVF_TRY(evf_timeline_find_window(&s->timeline, layout, r->ends[index], edges, err));
    EVF_TRY(evf_assembler_add_window(s->assembler, s->timeline.cursor, edges, 0, context, err));
    evf_counter *counter = evf_assembler_counter(s->assembler);
    return counter->take_dense(counter, r->out + index * evf_window_bytes(layout), err);
}

static evf_status build_window(void *job, size_t index, unsigned worker, evf_error *err) {
    const request *r = job;
    seat **place = &r->self->seats[worker];
    const evf_status status = build(r, place, index, worker == 0 ? r->context : NULL, err);
    if (status != EVF_OK)
        vacate(place);
    return status;
}

evf_status evf_rvt_windows_read(evf_rvt_windows *windows, const int64_t *ends, size_t count,
                                const evf_context *context, void *out, evf_error *err) {
    request r = {windows, NULL, ends, context, evf_thread_count(context), out};
    EVF_TRY(evf_reader_table(windows->reader, true, context, &r.table, err));
    return evf_parallel_for(context, count, build_window, &r, err);
}

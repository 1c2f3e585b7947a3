/* RVT's input layout: events/t, x, y and p under Blosc, with the sensor's size beside them. */
#include <stdlib.h>

#include "codec/blosc_chunk.h"
#include "core/util.h"
#include "formats/columns.h"
#include "formats/hdf5_batch.h"

enum {
    CHUNK_ROWS = EVF_HDF5_BATCH_EVENTS / EVF_HDF5_BATCH_CHUNKS * EVF_ROLES
};

static const struct {
    const char *path;
    evf_h5_member member;
} columns[EVF_ROLES] = {{"events/t", {.type = {'i', false, 8}}},
                        {"events/x", {.type = {'u', false, 2}}},
                        {"events/y", {.type = {'u', false, 2}}},
                        {"events/p", {.type = {'u', false, 1}}}};

/* Changes the batch's own copy: polarity becomes 0/1, and the last chunk is padded. */
static evf_status encode(const evf_hdf5_batch *batch, unsigned dataset, size_t first, size_t count,
                         uint8_t *chunk, size_t *size, evf_error *err) {
    const evf_events *events = &batch->events;
    int8_t *p = events->p + first;
    void *const values[EVF_ROLES] = {events->t + first, events->x + first, events->y + first, p};
    const size_t item_size = columns[dataset].member.type.size;
    if (dataset == EVF_ROLE_P)
        for (size_t i = 0; i < count; i++)
            p[i] = p[i] > 0 ? 1 : 0;
    memset((uint8_t *)values[dataset] + count * item_size, 0, (CHUNK_ROWS - count) * item_size);
    return evf_blosc_encode(values[dataset], CHUNK_ROWS * item_size, item_size, chunk, size, err);
}

static evf_status open_sink(evf_sink *sink, evf_error *err) {
    evf_hdf5_batch *batch = sink->state = calloc(1, sizeof *batch);
    if (!batch)
        return evf_fail_memory(err);
    const evf_hdf5_chunking chunking = {EVF_ROLES, CHUNK_ROWS,
                                        evf_blosc_bound(CHUNK_ROWS * sizeof(int64_t)), encode};
    EVF_TRY(evf_hdf5_batch_open(batch, sink, chunking, err));
    for (size_t role = 0; role < EVF_ROLES; role++) {
        const evf_h5_dataset_spec spec = {.path = columns[role].path,
                                          .members = &columns[role].member,
                                          .member_count = 1,
                                          .item_size = columns[role].member.type.size,
                                          .rank = 1,
                                          .chunk_rows = CHUNK_ROWS,
                                          .encoding = EVF_H5_WRITE_BLOSC};
        EVF_TRY(evf_h5_writer_add(batch->file, &spec, err));
    }
    if (!sink->options.width || !sink->options.height)
        return EVF_OK;
    EVF_TRY(evf_h5_writer_add_int(batch->file, "events/width", sink->options.width, err));
    return evf_h5_writer_add_int(batch->file, "events/height", sink->options.height, err);
}

static evf_status write_events(evf_sink *sink, const evf_events *events, const evf_context *context,
                               evf_error *err) {
    return evf_hdf5_batch_add(sink->state, events, context, err);
}

static evf_status finish(evf_sink *sink, const evf_context *context, evf_error *err) {
    return evf_hdf5_batch_finish(sink->state, context, err);
}

static void close_sink(evf_sink *sink) {
    if (sink->state)
        evf_hdf5_batch_release(sink->state);
    free(sink->state);
}

const evf_sink_ops evf_hdf5_sink = {
    .open = open_sink, .write = write_events, .finish = finish, .close = close_sink};

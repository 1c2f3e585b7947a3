/* Representations of a recording, a batch at a time. */
#include "core/util.h"
#include "formats/blocks.h"
#include "formats/reader.h"
#include "represent/slicer.h"

enum {
    BATCH_EVENTS = 1 << 20
};

typedef struct {
    const evf_block *blocks[2]; /* With the first time, and with the last. */
    uint64_t dropped[2];
} edge_job;

static evf_status count_dropped(void *argument, size_t index, evf_block_worker *worker,
                                evf_error *err) {
    edge_job *job = argument;
    evf_piece piece = {.block = job->blocks[index]};
    EVF_TRY(evf_worker_spare(worker, piece.block->count, EVF_COLUMNS_ALL, &piece.events, err));
    EVF_TRY(evf_piece_read(worker, evf_span_of(NULL), &piece, err));
    job->dropped[index] = piece.dropped;
    return EVF_OK;
}

/* The table also counts the events that reading drops. Where one of those could set the extent, the
 * whole recording is decoded to find it. */
static evf_status find_extent(evf_reader *reader, bool needs_count, const evf_context *context,
                              evf_extent *extent, evf_error *err) {
    const evf_block_table *table = NULL;
    EVF_TRY(evf_reader_table(reader, true, context, &table, err));
    *extent = (evf_extent){INT64_MAX, INT64_MIN, table->event_count};
    edge_job edges = {{table->blocks, table->blocks}, {0, 0}};
    for (size_t i = 0; i < table->count; i++) {
        const evf_block *block = &table->blocks[i];
        if (block->t_min < extent->first_us)
            edges.blocks[0] = block;
        if (block->t_max > extent->last_us)
            edges.blocks[1] = block;
        extent->first_us = EVF_MIN(extent->first_us, block->t_min);
        extent->last_us = EVF_MAX(extent->last_us, block->t_max);
    }
    if (evf_reader_source(reader)->coordinates_fit || table->event_count == 0)
        return EVF_OK;
    evf_block_team team = evf_block_team_for(evf_reader_source(reader));
    const evf_status status = evf_block_team_run(&team, context, 2, count_dropped, &edges, err);
    evf_block_team_release(&team);
    if (status != EVF_OK || (!needs_count && edges.dropped[0] == 0 && edges.dropped[1] == 0))
        return status;
    evf_summary summary = EVF_OPTIONS(evf_summary);
    EVF_TRY(evf_reader_summarize(reader, context, &summary, err));
    *extent = summary.events > 0 ? (evf_extent){summary.t_min, summary.t_max, summary.events}
                                 : (evf_extent){INT64_MAX, INT64_MIN, 0};
    return EVF_OK;
}

static evf_status add_batches(evf_stream *stream, size_t room, evf_accumulator *accumulator,
                              const evf_context *context, evf_error *err) {
    evf_events batch;
    EVF_TRY(evf_events_allocate(&batch, room, EVF_COLUMNS_ALL, err));
    evf_status status = EVF_OK;
    while (status == EVF_OK && batch.count == room) {
        status = evf_stream_next(stream, context, &batch, room, err);
        const evf_fields events = evf_fields_of(&batch);
        if (status == EVF_OK)
            status = evf_accumulator_add(accumulator, &events, context, err);
    }
    evf_events_free(&batch);
    return status;
}

evf_status evf_represent_recording(evf_reader *reader, const evf_represent_options *options,
                                   const evf_context *context, evf_tensor *tensor, evf_rows *rows,
                                   evf_error *err) {
    evf_represent_options checked;
    EVF_TRY(evf_represent_check(&checked, options, err));
    evf_extent extent;
    EVF_TRY(find_extent(reader, evf_slices_by_events(&checked), context, &extent, err));
    const evf_time_range range = evf_accepted_times(&checked);
    const evf_read_options reading = {.struct_size = sizeof reading, .range = &range, .sort = true};
    evf_accumulator *accumulator = NULL;
    evf_stream *stream = NULL;
    EVF_TRY(evf_accumulator_create(options, &extent, tensor, rows, &accumulator, err));
    evf_status status = evf_stream_open(reader, &reading, &stream, err);
    if (status == EVF_OK)
        status = add_batches(stream, EVF_MIN(extent.events + 1, (uint64_t)BATCH_EVENTS),
                             accumulator, context, err);
    if (status == EVF_OK)
        status = evf_accumulator_finish(accumulator, context, err);
    evf_stream_close(stream);
    evf_accumulator_destroy(accumulator);
    return status;
}

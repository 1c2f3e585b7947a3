/* Decodes blocks on threads. Whole reads, slices, streams and summaries are built on this. */
#pragma once

#include "reader/source.h"

/* A range of times that includes both ends, so that it can hold every time. It is empty when last <
 * first. */
typedef struct {
    int64_t first;
    int64_t last;
} evf_span;

/* A NULL range gives the span of all times. */
evf_span evf_span_of(const evf_time_range *range);
bool evf_span_touches(evf_span span, const evf_block *block);
bool evf_span_covers(evf_span span, const evf_block *block);

/* The first returns the EVF_COLUMN_ bits of the columns that exist. The second returns a view that
 * has only `columns`. */
unsigned evf_events_columns(const evf_events *events);
evf_events evf_events_project(const evf_events *events, unsigned columns);

/* Appends as many of the events from `first` on as fit in `batch`, which has `room` places in all,
 * and returns how many those were. */
size_t evf_events_fill(evf_events *batch, size_t room, const evf_events *events, size_t first);

/* These remove events in place and lower the count. The first needs the column t, and the second
 * needs x and y. */
void evf_events_keep_span(evf_events *events, evf_span span);
void evf_events_drop_lost(evf_events *events);

/* Warns, unless `lost` is 0, of events that were dropped because their coordinates do not fit. */
void evf_warn_lost(const char *name, const evf_context *context, uint64_t lost);

/* Checks a caller's options, and fills in the defaults. */
evf_status evf_copy_read_options(const evf_read_options *given, evf_read_options *options,
                                 evf_error *err);

/* These wrap a format's read_rows, read_next, read_part and read_block, and apply the source's
 * orientation to the result. All other code reads events through them. */
evf_status evf_rows_read(evf_cursor *cursor, uint64_t first_event, const evf_events *out,
                         evf_error *err);
evf_status evf_next_read(evf_cursor *cursor, const evf_context *context, evf_events *out,
                         size_t room, evf_error *err);
evf_status evf_part_read(evf_cursor *cursor, const evf_block *block, size_t first, evf_events *out,
                         evf_error *err);
/* Reads a whole block, through read_rows or read_block, whichever the format has. */
evf_status evf_block_read(evf_cursor *cursor, const evf_block *block, const evf_events *out,
                          evf_error *err);

/* Widens the block's t_min and t_max to include these times. */
void evf_block_cover_times(evf_block *block, const int64_t *t, size_t count);

typedef struct {
    evf_cursor cursor;
    evf_events spare;      /* Working space, whose `count` is its capacity. */
    uint8_t *spare_memory; /* The columns of `spare` lie in this. */
} evf_block_worker;

/* Lends `count` places of the worker's spare columns. Their contents are lost when a later call
 * asks for more. */
evf_status evf_worker_spare(evf_block_worker *worker, size_t count, unsigned columns,
                            evf_events *view, evf_error *err);

/* One block's share of a read. The caller sets `block` and the columns of `events`. */
typedef struct {
    const evf_block *block;
    evf_events events;
    uint64_t dropped;
    /* These two count the unwanted events at the start and at the end of the block. */
    size_t skip_first;
    size_t skip_last;
} evf_piece;

/* Decodes the piece's events that lie in `span` and are not lost, and sets their count. Its
 * columns, which may be the worker's spare ones, need room for the whole block. */
evf_status evf_piece_read(evf_block_worker *worker, evf_span span, evf_piece *piece,
                          evf_error *err);

/* The pieces are views of `events`, in order. Closes the gaps between them, and sets the count of
 * `events`. */
void evf_pieces_join(const evf_piece *pieces, size_t count, evf_events *events);

/* Workers that keep their buffers from one parallel loop to the next. */
typedef struct {
    const evf_source *source;
    void (*free_scratch)(void *scratch);
    evf_block_worker *at;
    size_t count;
    size_t capacity;
} evf_block_workers;

typedef evf_status (*evf_block_task)(void *job, size_t index, evf_block_worker *worker,
                                     evf_error *err);

evf_block_workers evf_block_workers_for(const evf_source *source);
evf_status evf_block_workers_grow(evf_block_workers *workers, size_t count, evf_error *err);
/* Calls `task` for each index below `count`, as evf_parallel_for does. It fails if the file has
 * changed, and warns of what the reads found. */
evf_status evf_block_workers_run(evf_block_workers *workers, const evf_context *context,
                                 size_t count, evf_block_task task, void *job, evf_error *err);
void evf_block_workers_release(evf_block_workers *workers);

/* Calls `visit` for each of `count` blocks, with workers that last only for this call. */
evf_status evf_blocks_visit(const evf_source *source, const evf_context *context, size_t count,
                            evf_block_task visit, void *job, evf_error *err);

/* Returns `context` with few enough threads that their buffers stay small on any machine. */
evf_context evf_streaming_context(const evf_context *context);

#include "reader/blocks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/descent.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/search.h"
#include "core/util.h"
#include "reader/plausibility.h"

enum {
    /* Neighbouring blocks share compressed chunks and huge pages, so a thread takes several. */
    MAX_BLOCKS_PER_TASK = 16,
    TASKS_PER_THREAD = 4,
    /* A read of at least this many blocks turns read-ahead on, as most of it will be used. */
    PASS_BLOCKS = 256
};

evf_span evf_span_of(const evf_time_range *range) {
    if (!range)
        return (evf_span){INT64_MIN, INT64_MAX};
    return range->start < range->end ? (evf_span){range->start, range->end - 1} : (evf_span){1, 0};
}

/* The span of all times touches every block, even one whose times are not known yet. */
static bool is_all_time(evf_span span) {
    return span.first == INT64_MIN && span.last == INT64_MAX;
}

bool evf_span_touches(evf_span span, const evf_block *block) {
    return block->count > 0 && span.first <= span.last &&
           (is_all_time(span) || (block->t_min <= span.last && block->t_max >= span.first));
}

bool evf_span_covers(evf_span span, const evf_block *block) {
    return block->t_min >= span.first && block->t_max <= span.last;
}

static bool span_has(evf_span span, int64_t t) {
    return t >= span.first && t <= span.last;
}

unsigned evf_events_columns(const evf_events *events) {
    return (events->t ? EVF_COLUMN_T : 0U) | (events->x ? EVF_COLUMN_X : 0U) |
           (events->y ? EVF_COLUMN_Y : 0U) | (events->p ? EVF_COLUMN_P : 0U);
}

evf_events evf_events_project(const evf_events *events, unsigned columns) {
    return (evf_events){columns & EVF_COLUMN_T ? events->t : NULL,
                        columns & EVF_COLUMN_X ? events->x : NULL,
                        columns & EVF_COLUMN_Y ? events->y : NULL,
                        columns & EVF_COLUMN_P ? events->p : NULL, events->count};
}

size_t evf_events_fill(evf_events *batch, size_t room, const evf_events *events, size_t first) {
    const size_t count = EVF_MIN(room - batch->count, events->count - first);
    const evf_events from = evf_events_view(events, first, count);
    const evf_events to = evf_events_view(batch, batch->count, count);
    evf_events_copy(&to, &from);
    batch->count += count;
    return count;
}

/* Moves the events [first, end) down to position `to`, and returns the position after them. */
static size_t move_down(const evf_events *events, size_t first, size_t end, size_t to) {
    if (first != to && first != end) {
        const evf_events from = evf_events_view(events, first, end - first);
        const evf_events target = evf_events_view(events, to, 0);
        evf_events_copy(&target, &from);
    }
    return to + (end - first);
}

void evf_events_keep_span(evf_events *events, evf_span span) {
    const int64_t *t = events->t;
    const size_t count = events->count;
    if (count > 0 && span.first <= span.last && EVF_KERNEL(evf_find_descent)(t, count) == count) {
        const size_t first = evf_count_below(t, count, span.first);
        events->count = move_down(events, first, evf_count_up_to(t, count, span.last), 0);
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        while (i < count && !span_has(span, t[i]))
            i++;
        const size_t first = i;
        while (i < count && span_has(span, t[i]))
            i++;
        kept = move_down(events, first, i, kept);
    }
    events->count = kept;
}

void evf_events_drop_lost(evf_events *events) {
    size_t kept = 0, first = 0;
    for (size_t i = 0; i < events->count; i++)
        if ((events->x[i] & events->y[i]) == EVF_LOST_COORDINATE) {
            kept = move_down(events, first, i, kept);
            first = i + 1;
        }
    events->count = move_down(events, first, events->count, kept);
}

void evf_warn_lost(const char *name, const evf_context *context, uint64_t lost) {
    if (lost > 0)
        evf_warn(context, "%s: dropped %" PRIu64 " event%s with coordinates outside 0 to 65535",
                 name, lost, lost == 1 ? "" : "s");
}

evf_status evf_copy_read_options(const evf_read_options *given, evf_read_options *options,
                                 evf_error *err) {
    EVF_TRY(evf_copy_options(options, sizeof *options, given, err));
    if (options->columns > EVF_COLUMNS_ALL)
        return evf_fail(err, EVF_INVALID, "unknown column bits in %u", options->columns);
    if (options->columns == 0)
        options->columns = EVF_COLUMNS_ALL;
    return EVF_OK;
}

evf_status evf_cursor_make_scratch(evf_cursor *cursor, size_t size, evf_error *err) {
    if (!cursor->scratch)
        cursor->scratch = calloc(1, size);
    return cursor->scratch ? EVF_OK : evf_fail_memory(err);
}

static evf_status orient(evf_cursor *cursor, const evf_events *events, evf_error *err) {
    const evf_source *source = cursor->source;
    return evf_orientation_apply(&source->orientation, events, &cursor->lost, source->file.path,
                                 err);
}

evf_status evf_rows_read(evf_cursor *cursor, uint64_t first_event, const evf_events *out,
                         evf_error *err) {
    if (out->count == 0)
        return EVF_OK;
    const evf_events stored = evf_swap_columns(&cursor->source->orientation, out);
    EVF_TRY(cursor->source->ops->read_rows(cursor, first_event, &stored, err));
    return orient(cursor, out, err);
}

evf_status evf_next_read(evf_cursor *cursor, const evf_context *context, evf_events *out,
                         size_t room, evf_error *err) {
    const evf_source *source = cursor->source;
    evf_events stored = evf_swap_columns(&source->orientation, out);
    const evf_status status = source->ops->read_next(cursor, context, &stored, room, err);
    out->count = stored.count;
    EVF_TRY(evf_source_check(source, status, err));
    evf_source_warn_of_findings(source, context);
    return orient(cursor, out, err);
}

evf_status evf_part_read(evf_cursor *cursor, const evf_block *block, size_t first, evf_events *out,
                         evf_error *err) {
    evf_events stored = evf_swap_columns(&cursor->source->orientation, out);
    EVF_TRY(cursor->source->ops->read_part(cursor, block, first, &stored, err));
    out->count = stored.count;
    return orient(cursor, out, err);
}

evf_status evf_block_read(evf_cursor *cursor, const evf_block *block, const evf_events *out,
                          evf_error *err) {
    const evf_source_ops *ops = cursor->source->ops;
    if (block->count == 0)
        return EVF_OK;
    if (ops->read_rows)
        return evf_rows_read(cursor, block->first_event, out, err);
    const evf_events stored = evf_swap_columns(&cursor->source->orientation, out);
    EVF_TRY(ops->read_block(cursor, block, &stored, err));
    return orient(cursor, out, err);
}

void evf_start_reading_bytes(const evf_source *source, const evf_block *first,
                             const evf_block *last) {
    evf_file_start_reading(&source->file, first->offset, last->offset + last->size - first->offset);
}

void evf_block_cover_times(evf_block *block, const int64_t *t, size_t count) {
    if (count == 0)
        return;
    const size_t rising = EVF_KERNEL(evf_find_descent)(t, count);
    int64_t low = EVF_MIN(block->t_min, t[0]), high = EVF_MAX(block->t_max, t[rising - 1]);
    for (size_t i = rising; i < count; i++) {
        low = EVF_MIN(low, t[i]);
        high = EVF_MAX(high, t[i]);
    }
    block->t_min = low;
    block->t_max = high;
}

evf_status evf_worker_spare(evf_block_worker *worker, size_t count, unsigned columns,
                            evf_events *view, evf_error *err) {
    if (count > worker->spare.count) {
        evf_events *spare = &worker->spare;
        const size_t lines = (size_t)evf_divide_up(count + count / 4, EVF_CACHE_LINE);
        const size_t event_bytes = sizeof *spare->t + 2 * sizeof *spare->x + sizeof *spare->p;
        size_t capacity = 0;
        free(worker->spare_memory);
        worker->spare_memory = NULL;
        *spare = (evf_events){0};
        EVF_TRY(evf_reserve(&worker->spare_memory, &capacity, lines + 1,
                            EVF_CACHE_LINE * event_bytes, err));
        spare->count = lines * EVF_CACHE_LINE;
        spare->t = evf_next_cache_line(worker->spare_memory);
        spare->x = (void *)(spare->t + spare->count);
        spare->y = spare->x + spare->count;
        spare->p = (void *)(spare->y + spare->count);
    }
    *view = evf_events_project(&worker->spare, columns);
    view->count = count;
    return EVF_OK;
}

/* Reads the times first, so that the other columns need only be read from the first row in `span`
 * to the last. */
static evf_status read_rows_in_span(evf_cursor *cursor, uint64_t first_row, evf_span span,
                                    evf_events *events, evf_error *err) {
    const evf_events times = evf_events_project(events, EVF_COLUMN_T);
    EVF_TRY(evf_rows_read(cursor, first_row, &times, err));
    size_t first = 0, end = times.count;
    while (first < end && !span_has(span, times.t[first]))
        first++;
    while (first < end && !span_has(span, times.t[end - 1]))
        end--;
    events->count = move_down(&times, first, end, 0);
    const evf_events others = evf_events_project(events, ~(unsigned)EVF_COLUMN_T);
    if (others.count == 0 || evf_events_columns(&others) == 0)
        return EVF_OK;
    return evf_rows_read(cursor, first_row + first, &others, err);
}

/* Decodes the piece's positions. It may leave out those whose times lie outside `span`. */
static evf_status read_positions(evf_cursor *cursor, const evf_piece *piece, evf_span span,
                                 evf_events *events, evf_error *err) {
    const evf_block *block = piece->block;
    const size_t end = block->count - piece->skip_last;
    if (!cursor->source->ops->read_rows) {
        EVF_TRY(evf_block_read(cursor, block, events, err));
        events->count = move_down(events, piece->skip_first, end, 0);
        return EVF_OK;
    }
    const uint64_t first_row = block->first_event + piece->skip_first;
    events->count = end - piece->skip_first;
    if (!evf_span_covers(span, block))
        return read_rows_in_span(cursor, first_row, span, events, err);
    return evf_rows_read(cursor, first_row, events, err);
}

evf_status evf_piece_read(evf_block_worker *worker, evf_span span, evf_piece *piece,
                          evf_error *err) {
    evf_cursor *cursor = &worker->cursor;
    const evf_block *block = piece->block;
    const bool whole = evf_span_covers(span, block);
    unsigned needed = whole ? 0 : EVF_COLUMN_T;
    if (!cursor->source->coordinates_fit)
        needed |= EVF_COLUMN_X | EVF_COLUMN_Y;

    evf_events events = evf_events_view(&piece->events, 0, block->count);
    if (needed & ~evf_events_columns(&events)) {
        evf_events spare;
        EVF_TRY(evf_worker_spare(worker, block->count, needed, &spare, err));
        events.t = events.t ? events.t : spare.t;
        events.x = events.x ? events.x : spare.x;
        events.y = events.y ? events.y : spare.y;
    }
    cursor->lost = 0;
    EVF_TRY(read_positions(cursor, piece, span, &events, err));
    if (!whole)
        evf_events_keep_span(&events, span);
    const size_t decoded = events.count;
    if (cursor->lost > 0 && events.x && events.y)
        evf_events_drop_lost(&events);
    piece->events.count = events.count;
    piece->dropped = decoded - events.count;
    return EVF_OK;
}

void evf_pieces_join(const evf_piece *pieces, size_t count, evf_events *events) {
    events->count = 0;
    for (size_t i = 0; i < count; i++) {
        const evf_events *from = &pieces[i].events;
        const evf_events to = evf_events_view(events, events->count, from->count);
        if (to.t != from->t || to.x != from->x || to.y != from->y || to.p != from->p)
            evf_events_copy(&to, from);
        events->count += from->count;
    }
}

evf_block_workers evf_block_workers_for(const evf_source *source) {
    return (evf_block_workers){.source = source, .free_scratch = source->ops->free_scratch};
}

evf_status evf_block_workers_grow(evf_block_workers *workers, size_t count, evf_error *err) {
    EVF_TRY(evf_reserve(&workers->at, &workers->capacity, count, sizeof *workers->at, err));
    for (; workers->count < count; workers->count++)
        workers->at[workers->count] = (evf_block_worker){.cursor.source = workers->source};
    return EVF_OK;
}

void evf_block_workers_release(evf_block_workers *workers) {
    for (size_t i = 0; i < workers->count; i++) {
        if (workers->at[i].cursor.scratch)
            workers->free_scratch(workers->at[i].cursor.scratch);
        free(workers->at[i].spare_memory);
    }
    free(workers->at);
    *workers = (evf_block_workers){0};
}

typedef struct {
    evf_block_workers *workers;
    evf_block_task task;
    void *job;
    size_t count;
    size_t per_task;
} block_job;

static evf_status run_blocks(void *job, size_t index, unsigned worker, evf_error *err) {
    const block_job *loop = job;
    const size_t end = EVF_MIN((index + 1) * loop->per_task, loop->count);
    for (size_t i = index * loop->per_task; i < end; i++)
        EVF_TRY(loop->task(loop->job, i, &loop->workers->at[worker], err));
    return EVF_OK;
}

evf_status evf_block_workers_run(evf_block_workers *workers, const evf_context *context,
                                 size_t count, evf_block_task task, void *job, evf_error *err) {
    evf_context fixed = context ? *context : (evf_context){0};
    fixed.threads = count > 1 ? evf_thread_count(context) : 1;
    const size_t share = evf_divide_up(count + 1, (size_t)fixed.threads * TASKS_PER_THREAD);
    block_job loop = {workers, task, job, count, EVF_MIN(share, (size_t)MAX_BLOCKS_PER_TASK)};
    EVF_TRY(evf_block_workers_grow(workers, EVF_MIN(fixed.threads, count), err));
    if (count == 0)
        return EVF_OK;
    const evf_source *source = workers->source;
    if (count >= PASS_BLOCKS)
        evf_file_begin_pass(&source->file);
    const evf_status status =
        evf_parallel_for(&fixed, evf_divide_up(count, loop.per_task), run_blocks, &loop, err);
    if (count >= PASS_BLOCKS)
        evf_file_end_pass(&source->file);
    EVF_TRY(evf_source_check(source, status, err));
    evf_source_warn_of_findings(source, context);
    return EVF_OK;
}

evf_context evf_streaming_context(const evf_context *context) {
    evf_context limited = context ? *context : (evf_context){0};
    const unsigned threads = evf_thread_count(context);
    limited.threads = EVF_MIN(threads, (unsigned)EVF_STREAM_THREADS);
    return limited;
}

evf_status evf_blocks_visit(const evf_source *source, const evf_context *context, size_t count,
                            evf_block_task visit, void *job, evf_error *err) {
    evf_block_workers workers = evf_block_workers_for(source);
    const evf_status status = evf_block_workers_run(&workers, context, count, visit, job, err);
    evf_block_workers_release(&workers);
    return status;
}

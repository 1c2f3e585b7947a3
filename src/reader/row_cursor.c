#include <inttypes.h>
#include <stdlib.h>

#include "core/search.h"
#include "core/util.h"
#include "reader/blocks.h"
#include "reader/plausibility.h"
#include "reader/reader.h"

/* Reads of times alone run ahead of the others. If the format reads blocks in parts, they have a
 * worker of their own, so that each worker can go on where it stopped. */
typedef enum {
    MAIN_WORKER,
    TIMES_WORKER,
    WORKERS
} worker_role;

struct evf_row_cursor {
    /* The main worker's spare columns hold the events of the block `held`. */
    evf_block_workers workers;
    uint64_t stops[WORKERS]; /* The event after each worker's last part. */
    const evf_block_table *table;
    const evf_block *held;
    bool holds_times; /* Times are most of a block's bytes, so they are left out unless wanted. */
    const evf_block *checked;     /* The block in which the file's version was last checked. */
    evf_pixel_cache *pixel_cache; /* May be NULL. */
    evf_pixels *given;            /* The buffer that will be put into the pixel cache next. */
    uint64_t given_stop;          /* The event up to which that buffer is filled. */
    evf_pixels *taken;
};

evf_status evf_row_cursor_create(const evf_reader *reader, const evf_block_table *table,
                                 uint32_t fold_width, evf_row_cursor **cursor, evf_error *err) {
    *cursor = NULL;
    evf_row_cursor *self = malloc(sizeof *self);
    EVF_TRY_MEMORY(self, err);
    *self = (evf_row_cursor){.workers = evf_block_workers_for(evf_reader_source(reader)),
                             .table = table,
                             .pixel_cache = evf_reader_pixel_cache(reader)};
    const evf_status status = evf_block_workers_grow(&self->workers, WORKERS, err);
    if (status != EVF_OK) {
        evf_row_cursor_destroy(self);
        return status;
    }
    /* Formats fold the stored x, which after an exchange is not the x of the flat index. */
    for (size_t i = 0; i < self->workers.count && !self->workers.source->orientation.swap_xy; i++)
        self->workers.at[i].cursor.fold_width = fold_width;
    *cursor = self;
    return EVF_OK;
}

evf_status evf_row_cursor_open(evf_reader *reader, uint32_t fold_width, const evf_context *context,
                               evf_row_cursor **cursor, evf_error *err) {
    *cursor = NULL;
    const evf_block_table *table = NULL;
    EVF_TRY(evf_reader_table(reader, false, context, &table, err));
    return evf_row_cursor_create(reader, table, fold_width, cursor, err);
}

void evf_row_cursor_destroy(evf_row_cursor *cursor) {
    if (!cursor)
        return;
    evf_block_workers_release(&cursor->workers);
    evf_pixels_free(cursor->given);
    evf_pixels_free(cursor->taken);
    free(cursor);
}

/* Returns the block that holds `event`, which is the last that starts at or before it. */
static const evf_block *block_of(const evf_block_table *table, uint64_t event) {
    return &table->blocks[EVF_COUNT_UP_TO(evf_block, table->blocks, table->count, first_event,
                                          event) -
                          1];
}

static worker_role worker_for(const evf_events *out) {
    return evf_events_columns(out) == EVF_COLUMN_T ? TIMES_WORKER : MAIN_WORKER;
}

/* Tells whether the events can go straight to the caller. A read that goes back within a block is
 * likely to be followed by others, so the block is then better decoded once and held. */
static bool can_decode_directly(const evf_row_cursor *self, const evf_block *block, size_t first,
                                const evf_events *out) {
    const uint64_t stop = self->stops[worker_for(out)];
    const bool goes_back =
        first > 0 && stop > block->first_event + first && stop <= block->first_event + block->count;
    return out->count == block->count || (self->workers.source->ops->read_part && !goes_back);
}

static evf_status decode_directly(evf_row_cursor *self, worker_role worker, const evf_block *block,
                                  size_t first, evf_events *out, evf_error *err) {
    if (!self->workers.source->ops->read_part)
        return evf_block_read(&self->workers.at[MAIN_WORKER].cursor, block, out, err);
    EVF_TRY(evf_part_read(&self->workers.at[worker].cursor, block, first, out, err));
    self->stops[worker] = block->first_event + first + out->count;
    return EVF_OK;
}

/* The pixels go into the cache once all the block's times have been read, in order. */
static evf_status read_times(evf_row_cursor *self, const evf_block *block, size_t first,
                             evf_events *times, evf_error *err) {
    if (!self->pixel_cache || (first > 0 && self->given_stop != block->first_event + first))
        return decode_directly(self, TIMES_WORKER, block, first, times, err);
    self->given_stop = 0;
    EVF_TRY(evf_pixels_fit(&self->given, block, err));
    evf_events all = evf_events_view(&self->given->events, first, times->count);
    all.t = times->t;
    EVF_TRY(decode_directly(self, TIMES_WORKER, block, first, &all, err));
    times->count = all.count;
    self->given_stop = block->first_event + first + times->count;
    if (first + times->count == block->count) {
        self->given->block = block;
        evf_pixel_cache_put(self->pixel_cache, &self->given);
    }
    return EVF_OK;
}

bool evf_row_cursor_lend_pixels(evf_row_cursor *cursor, uint64_t first, uint64_t stop,
                                evf_events *view) {
    if (!cursor->pixel_cache)
        return false;
    const evf_block *block = block_of(cursor->table, first);
    if (!(cursor->taken && cursor->taken->block == block) &&
        (block == cursor->held ||
         !evf_pixel_cache_take(cursor->pixel_cache, block, &cursor->taken)))
        return false;
    const size_t skipped = (size_t)(first - block->first_event);
    *view = evf_events_view(&cursor->taken->events, skipped,
                            (size_t)EVF_MIN(stop - first, block->count - skipped));
    return true;
}

static evf_status read_in_block(evf_row_cursor *self, const evf_block *block, size_t first,
                                evf_events *out, evf_error *err) {
    evf_block_worker *worker = &self->workers.at[MAIN_WORKER];
    if (block != self->held || (out->t && !self->holds_times)) {
        if (can_decode_directly(self, block, first, out))
            return worker_for(out) == TIMES_WORKER
                       ? read_times(self, block, first, out, err)
                       : decode_directly(self, MAIN_WORKER, block, first, out, err);
        self->held = NULL;
        evf_events all;
        EVF_TRY(evf_worker_spare(worker, block->count, EVF_COLUMNS_ALL, &all, err));
        self->holds_times = out->t != NULL;
        all.t = self->holds_times ? all.t : NULL;
        EVF_TRY(evf_block_read(&worker->cursor, block, &all, err));
        self->held = block;
    }
    const evf_events part = evf_events_view(&worker->spare, first, out->count);
    evf_events_copy(out, &part);
    return EVF_OK;
}

static evf_status read_from(evf_row_cursor *self, uint64_t first_event, evf_events *out,
                            evf_error *err) {
    if (self->workers.source->ops->read_rows)
        return evf_rows_read(&self->workers.at[MAIN_WORKER].cursor, first_event, out, err);
    const evf_block *block = block_of(self->table, first_event);
    const size_t first = first_event - block->first_event;
    out->count = EVF_MIN(out->count, block->count - first);
    return read_in_block(self, block, first, out, err);
}

evf_status evf_row_cursor_read_some(evf_row_cursor *cursor, uint64_t first_event, evf_events *out,
                                    evf_error *err) {
    const evf_status status = read_from(cursor, first_event, out, err);
    /* The file's version is checked once a block, because callers read only a few thousand events
     * at a time. */
    const evf_block *last =
        status == EVF_OK ? block_of(cursor->table, first_event + out->count - 1) : NULL;
    if (last && last == cursor->checked)
        return EVF_OK;
    const evf_source *source = cursor->workers.source;
    cursor->checked = NULL;
    EVF_TRY(evf_source_check(source, status, err));
    cursor->checked = last;
    return EVF_OK;
}

evf_status evf_row_cursor_read(evf_row_cursor *cursor, uint64_t first_event, const evf_events *out,
                               evf_error *err) {
    const uint64_t total = cursor->table->event_count;
    if (first_event > total || out->count > total - first_event)
        return evf_fail(err, EVF_INVALID, "%s: has %" PRIu64 " events, not %" PRIu64,
                        cursor->workers.source->file.path, total, first_event + out->count);
    for (size_t done = 0; done < out->count;) {
        evf_events part = evf_events_view(out, done, out->count - done);
        EVF_TRY(evf_row_cursor_read_some(cursor, first_event + done, &part, err));
        done += part.count;
    }
    return EVF_OK;
}

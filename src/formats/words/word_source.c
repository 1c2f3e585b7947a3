#include "formats/words/word_source.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"

enum {
    /* A block's bytes stay in the second-level cache between the read and the decoding. */
    MAX_BLOCK_BYTES = 1 << 18
};

_Static_assert(sizeof(evf_word_state) <= sizeof((evf_block){0}.state), "the state must fit");

typedef struct {
    evf_word_format format;
    uint64_t start; /* The whole words are the file's bytes [start, end). */
    uint64_t end;
    size_t block_bytes;
} word_file;

/* The events of a word that did not all fit in the caller's batch. */
typedef struct {
    int64_t t[EVF_MAX_WORD_EVENTS];
    uint16_t x[EVF_MAX_WORD_EVENTS];
    uint16_t y[EVF_MAX_WORD_EVENTS];
    int8_t p[EVF_MAX_WORD_EVENTS];
    size_t next;
    size_t count;
} held_events;

typedef struct {
    /* These fields hold the progress of `read_next`, or of `read_part`. A cursor uses only one. */
    evf_word_state state;
    uint64_t position; /* The offset of the next word in the file. */
    uint64_t dropped;
    bool ended;
    held_events held;
    const evf_block *block; /* The block that is being read in parts, or NULL. */
    size_t next_event;      /* This counts from that block's start. */

    uint64_t loaded_start; /* `bytes` holds this range of the file. */
    uint64_t loaded_end;
    uint8_t *bytes; /* This buffer follows the struct, and starts on a cache line. */
} word_scratch;

evf_status evf_word_source_start(evf_source *source, const evf_word_format *format,
                                 uint64_t data_offset, evf_error *err) {
    word_file *file = malloc(sizeof *file);
    EVF_TRY_MEMORY(file, err);
    const size_t word_size = format->codec->word_size;
    const uint64_t words = (source->file.size - data_offset) / word_size;
    const size_t block_words = EVF_MIN((size_t)EVF_BLOCK_EVENTS, MAX_BLOCK_BYTES / word_size);
    *file = (word_file){*format, data_offset, data_offset + words * word_size,
                        (size_t)EVF_MIN(EVF_MAX(words, 1), block_words) * word_size};
    source->state = file;
    source->coordinates_fit = true;
    source->takes = 0;
    return EVF_OK;
}

const evf_word_format *evf_word_source_format(const evf_source *source, uint64_t *start) {
    const word_file *file = source->state;
    *start = file->start;
    return &file->format;
}

static evf_status get_scratch(evf_cursor *cursor, word_scratch **scratch, evf_error *err) {
    if (!cursor->scratch) {
        const word_file *file = cursor->source->state;
        cursor->scratch = malloc(sizeof **scratch + EVF_CACHE_LINE + file->block_bytes);
        EVF_TRY_MEMORY(cursor->scratch, err);
        *(word_scratch *)cursor->scratch =
            (word_scratch){.state = evf_words_start(&file->format),
                           .position = file->start,
                           .bytes = evf_next_cache_line((word_scratch *)cursor->scratch + 1)};
    }
    *scratch = cursor->scratch;
    return EVF_OK;
}

static evf_status load(evf_cursor *cursor, uint64_t offset, size_t size, word_scratch **scratch,
                       evf_error *err) {
    EVF_TRY(get_scratch(cursor, scratch, err));
    word_scratch *self = *scratch;
    self->block = NULL;
    self->loaded_start = self->loaded_end = offset;
    EVF_TRY(evf_file_read(&cursor->source->file, offset, self->bytes, size, err));
    self->loaded_end = offset + size;
    return EVF_OK;
}

static evf_status load_block(evf_cursor *cursor, const evf_block *block, word_scratch **scratch,
                             evf_error *err) {
    const word_file *file = cursor->source->state;
    EVF_TRY(get_scratch(cursor, scratch, err));
    if (block->size > file->block_bytes || block->size % file->format.codec->word_size != 0)
        return evf_blocks_fail_changed(cursor->source, block, err);
    return load(cursor, block->offset, block->size, scratch, err);
}

/* Decodes a whole block, starting from `*state`. */
static evf_status decode_from(evf_cursor *cursor, const evf_block *block, evf_word_state *state,
                              evf_word_output *out, evf_error *err) {
    const evf_source *source = cursor->source;
    const word_file *file = source->state;
    const size_t word_size = file->format.codec->word_size;
    word_scratch *scratch = NULL;
    EVF_TRY(load_block(cursor, block, &scratch, err));
    const size_t words = block->size / word_size;
    const size_t done = evf_words_decode(&file->format, state, scratch->bytes, words, out);
    if (out->invalid)
        return evf_words_fail_invalid(source->file.path, block->offset + done * word_size, err);
    return done == words ? EVF_OK : evf_blocks_fail_changed(source, block, err);
}

static evf_status decode_block(evf_cursor *cursor, const evf_block *block, evf_word_output *out,
                               evf_error *err) {
    evf_word_state state;
    memcpy(&state, block->state, sizeof state);
    return decode_from(cursor, block, &state, out, err);
}

evf_status evf_word_source_read_block(evf_cursor *cursor, const evf_block *block,
                                      const evf_events *out, evf_error *err) {
    return evf_blocks_read(decode_block, cursor, block, out, err);
}

evf_status evf_word_source_read_triggers(const evf_source *source, const evf_block_table *table,
                                         const evf_context *context, evf_trigger **triggers,
                                         size_t *count, evf_error *err) {
    return evf_blocks_read_triggers(decode_block, source, table, context, triggers, count, err);
}

typedef struct {
    const evf_source *source;
    evf_block_table *table;
    evf_word_summary *summaries; /* This is NULL if each block has to be decoded. */
    evf_word_state state;
    uint64_t dropped;
} scan_job;

static evf_status summarise_block(void *job, size_t index, evf_block_worker *worker,
                                  evf_error *err) {
    const scan_job *self = job;
    const evf_word_codec *codec = ((const word_file *)self->source->state)->format.codec;
    const evf_block *block = &self->table->blocks[index];
    word_scratch *scratch = NULL;
    EVF_TRY(load(&worker->cursor, block->offset, block->size, &scratch, err));
    self->summaries[index] =
        evf_words_summarise(codec, scratch->bytes, block->size / codec->word_size);
    return EVF_OK;
}

/* Gives the block its starting state and its counts. It must be called in file order. */
static evf_status chain_block(void *job, size_t index, evf_block_worker *worker, evf_error *err) {
    scan_job *self = job;
    const evf_word_codec *codec = ((const word_file *)self->source->state)->format.codec;
    evf_block *block = &self->table->blocks[index];
    memcpy(block->state, &self->state, sizeof self->state);
    if (self->summaries && evf_words_compose(codec, &self->summaries[index], &self->state)) {
        block->count = self->summaries[index].counts.events;
        block->trigger_count = self->summaries[index].counts.triggers;
        return EVF_OK;
    }
    evf_word_output out = {.room = SIZE_MAX};
    EVF_TRY(decode_from(&worker->cursor, block, &self->state, &out, err));
    block->count = out.events.count;
    block->trigger_count = out.trigger_count;
    self->dropped += out.dropped;
    return EVF_OK;
}

/* Works like chain_block, and finds the block's times in the same pass. */
static evf_status chain_block_with_times(void *job, size_t index, evf_block_worker *worker,
                                         evf_error *err) {
    enum {
        CACHED_TIMES = 4096
    };
    scan_job *self = job;
    const evf_word_format *format = &((const word_file *)self->source->state)->format;
    const size_t word_size = format->codec->word_size;
    evf_block *block = &self->table->blocks[index];
    memcpy(block->state, &self->state, sizeof self->state);
    word_scratch *scratch = NULL;
    EVF_TRY(load(&worker->cursor, block->offset, block->size, &scratch, err));
    int64_t t[CACHED_TIMES];
    evf_word_counts counts;
    if (evf_words_skim(format, &self->state, scratch->bytes, block->size / word_size, &counts, t)) {
        evf_block_cover_times(block, t, 2);
        block->count = counts.events;
        block->trigger_count = counts.triggers;
        return EVF_OK;
    }
    for (size_t done = 0; done < block->size;) {
        evf_word_output out = {.events = {.t = t}, .room = CACHED_TIMES};
        done += word_size * evf_words_decode(format, &self->state, scratch->bytes + done,
                                             (block->size - done) / word_size, &out);
        if (out.invalid)
            return evf_words_fail_invalid(self->source->file.path, block->offset + done, err);
        evf_block_cover_times(block, t, out.events.count);
        block->count += out.events.count;
        block->trigger_count += out.trigger_count;
        self->dropped += out.dropped;
    }
    return EVF_OK;
}

static evf_status list_blocks(const word_file *file, evf_block_table *table, evf_error *err) {
    const size_t count = evf_divide_up(file->end - file->start, file->block_bytes);
    EVF_TRY(evf_reserve(&table->blocks, &table->capacity, count, sizeof *table->blocks, err));
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = file->start + (uint64_t)i * file->block_bytes;
        table->blocks[i] = (evf_block){.offset = offset,
                                       .size = EVF_MIN(file->end - offset, file->block_bytes),
                                       .t_min = INT64_MAX,
                                       .t_max = INT64_MIN};
    }
    table->count = count;
    return EVF_OK;
}

evf_status evf_word_source_scan(const evf_source *source, bool want_times,
                                const evf_context *context, evf_block_table *table,
                                evf_error *err) {
    /* Several threads do better by counting first, and then decoding the times side by side. */
    table->has_times = want_times && evf_thread_count(context) == 1;
    const word_file *file = source->state;
    EVF_TRY(list_blocks(file, table, err));
    scan_job job = {.source = source, .table = table, .state = evf_words_start(&file->format)};
    evf_status status = EVF_OK;
    if (!table->has_times && file->format.codec->count && table->count > 1) {
        job.summaries = calloc(table->count, sizeof *job.summaries);
        EVF_TRY_MEMORY(job.summaries, err);
        status = evf_blocks_visit(source, context, table->count, summarise_block, &job, err);
    }
    evf_context in_order = context ? *context : (evf_context){0};
    in_order.threads = 1;
    if (status == EVF_OK)
        status =
            evf_blocks_visit(source, &in_order, table->count,
                             table->has_times ? chain_block_with_times : chain_block, &job, err);
    free(job.summaries);
    if (status == EVF_OK)
        evf_words_warn(context, source->file.path, job.dropped, source->file.size - file->end);
    return status;
}

static evf_events held_columns(held_events *held) {
    return (evf_events){held->t, held->x, held->y, held->p, held->count};
}

static void give_held(held_events *held, evf_events *out, size_t room) {
    const evf_events events = held_columns(held);
    held->next += evf_events_fill(out, room, &events, held->next);
}

/* Decodes up to `limit` of the loaded words, from the pass's position. */
static evf_status advance(evf_cursor *cursor, size_t limit, evf_events *events, size_t room,
                          size_t enough, evf_error *err) {
    const word_file *file = cursor->source->state;
    word_scratch *self = cursor->scratch;
    const size_t word_size = file->format.codec->word_size;
    const size_t words = (self->loaded_end - self->position) / word_size;
    evf_word_output out = {.events = *events, .room = room, .enough = enough};
    self->position +=
        word_size * evf_words_decode(&file->format, &self->state,
                                     self->bytes + (self->position - self->loaded_start),
                                     EVF_MIN(words, limit), &out);
    self->dropped += out.dropped;
    cursor->lost += out.lost;
    events->count = out.events.count;
    if (out.invalid)
        return evf_words_fail_invalid(cursor->source->file.path, self->position, err);
    return EVF_OK;
}

/* Adds events from the next loaded words, loading more when there are none. It may stop once `out`
 * has `enough`. */
static evf_status continue_pass(evf_cursor *cursor, const evf_context *context, evf_events *out,
                                size_t room, size_t enough, evf_error *err) {
    const word_file *file = cursor->source->state;
    word_scratch *self = cursor->scratch;
    if (self->position < self->loaded_start || self->position >= self->loaded_end) {
        EVF_TRY(evf_check_interrupt(context, err));
        const size_t size = (size_t)EVF_MIN(file->end - self->position, file->block_bytes);
        EVF_TRY(load(cursor, self->position, size, &self, err));
    }
    EVF_TRY(advance(cursor, SIZE_MAX, out, room, enough < room ? enough : 0, err));
    if (out->count >= enough || self->position == self->loaded_end)
        return EVF_OK;
    self->held.next = self->held.count = 0;
    evf_events held = held_columns(&self->held);
    EVF_TRY(advance(cursor, 1, &held, EVF_MAX_WORD_EVENTS, 0, err));
    self->held.count = held.count;
    give_held(&self->held, out, room);
    return EVF_OK;
}

/* Decodes from `enough` to out->count more events of the loaded block, unless its words end before.
 * Sets out->count to their number. */
static evf_status continue_block(evf_cursor *cursor, evf_events *out, size_t enough,
                                 evf_error *err) {
    word_scratch *self = cursor->scratch;
    const size_t room = out->count;
    out->count = 0;
    if (self->held.next < self->held.count)
        give_held(&self->held, out, room);
    while (out->count < enough && self->position < self->loaded_end)
        EVF_TRY(continue_pass(cursor, NULL, out, room, enough, err));
    self->next_event += out->count;
    return EVF_OK;
}

evf_status evf_word_source_read_part(evf_cursor *cursor, const evf_block *block, size_t first,
                                     evf_events *out, evf_error *err) {
    word_scratch *self = cursor->scratch;
    if (!self || self->block != block || first < self->next_event) {
        EVF_TRY(load_block(cursor, block, &self, err));
        memcpy(&self->state, block->state, sizeof self->state);
        self->position = block->offset;
        self->next_event = self->held.next = self->held.count = 0;
    }
    self->block = NULL; /* After a failure, the block starts anew. */
    const size_t skipped = first - self->next_event;
    if (skipped > 0)
        EVF_TRY(continue_block(cursor, &(evf_events){.count = skipped}, skipped, err));
    const bool may_stop_short =
        out->count > 2 * EVF_WORD_MARGIN && first + out->count < block->count;
    const size_t enough = out->count - (may_stop_short ? EVF_WORD_MARGIN : 0);
    EVF_TRY(continue_block(cursor, out, enough, err));
    if (self->next_event == block->count) /* No event may be left. */
        EVF_TRY(continue_block(cursor, &(evf_events){.count = 1}, 1, err));
    if (out->count < enough || self->next_event > block->count)
        return evf_blocks_fail_changed(cursor->source, block, err);
    self->block = block;
    return EVF_OK;
}

evf_status evf_word_source_read_next(evf_cursor *cursor, const evf_context *context,
                                     evf_events *out, size_t room, evf_error *err) {
    const evf_source *source = cursor->source;
    const word_file *file = source->state;
    word_scratch *self = NULL;
    EVF_TRY(get_scratch(cursor, &self, err));
    out->count = 0;
    give_held(&self->held, out, room);
    while (out->count < room && self->position < file->end)
        EVF_TRY(continue_pass(cursor, context, out, room, room, err));
    if (self->position == file->end && !self->ended) {
        self->ended = true;
        evf_words_warn(context, source->file.path, self->dropped, source->file.size - file->end);
    }
    return EVF_OK;
}

evf_status evf_word_source_check_plausible(const evf_source *source, const char *format_name,
                                           evf_error *err) {
    enum {
        SAMPLE_WORDS = 256,
        TOLERATED_FALLS = 4
    };
    const word_file *file = source->state;
    const size_t word_size = file->format.codec->word_size;
    const size_t words = (size_t)EVF_MIN((file->end - file->start) / word_size, SAMPLE_WORDS);
    uint8_t bytes[SAMPLE_WORDS * EVF_MAX_WORD_BYTES];
    EVF_TRY(evf_file_read(&source->file, file->start, bytes, words * word_size, err));
    int64_t t[SAMPLE_WORDS];
    evf_word_state state = evf_words_start(&file->format);
    evf_word_output out = {.events = {.t = t}, .room = SAMPLE_WORDS};
    evf_words_decode(&file->format, &state, bytes, words, &out);
    size_t falls = 0;
    for (size_t i = 1; i < out.events.count; i++)
        falls += t[i] < t[i - 1];
    if (words > 0 && !out.invalid && falls <= EVF_MAX(words / 8, (size_t)TOLERATED_FALLS))
        return EVF_OK;
    return evf_fail(err, EVF_UNSUPPORTED,
                    "%s: is not an event recording that evflux knows: it has no header, and does "
                    "not look like %s; --input-format (format= in Python) reads it anyway, but the "
                    "events are right only if it does hold such records of %zu bytes; save other "
                    "records, such as SLAYER's of 7 bytes, as a .npy table",
                    source->file.path, format_name, word_size);
}

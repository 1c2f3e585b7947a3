#include "windows/timeline_raised.h"

#include <stdlib.h>

#include "core/descent.h"
#include "core/search.h"
#include "core/util.h"
#include "windows/slots.h"

enum {
    /* The leader holds at most this many blocks. That is 16 MiB, or a 50 ms window at 40 M events a
     * second. A longer window decodes a block again for each bin. */
    MAX_HELD = 32,
    /* These hold the blocks at a window's two ends, and one between them. */
    SPARE_BLOCKS = 3,
    /* This many events are decoded and counted together, which fits the first-level cache. */
    VIEW_EVENTS = 4096,
    /* Likewise, this many times are decoded, raised and shortened together. */
    PART_TIMES = 2048
};

typedef struct {
    evf_timeline base;
    evf_row_cursor *cursor;
    size_t known;         /* The number of blocks whose `latest` is set. */
    evf_time_block *held; /* The leader's decoded blocks, oldest first. */
    size_t held_count;
    evf_slots slots;
    evf_time_block *spares[SPARE_BLOCKS];
    evf_buffer decoded; /* Times are decoded here. A long block then takes this buffer over. */
    bool was_long;      /* The last block could not be short, so the next is not tried either. */
    uint16_t x[VIEW_EVENTS];
    uint16_t y[VIEW_EVENTS];
    int8_t p[VIEW_EVENTS];
    int64_t t[VIEW_EVENTS];
} raised_timeline;

static int64_t time_in(const evf_time_block *block, size_t i) {
    const void *times = block->times.bytes;
    return block->is_short ? block->first_t + ((const uint16_t *)times)[i]
                           : ((const int64_t *)times)[i];
}

static size_t count_below_in(const evf_time_block *block, int64_t limit) {
    size_t low = 0;
    for (size_t high = block->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (time_in(block, middle) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Raises `count` of the block's times, from its event `first` on. t[-1] holds the time before. */
static void raise_within(evf_time_block *block, size_t first, int64_t *t, size_t count) {
    uint64_t *raised_bits = (void *)block->raised_bits.bytes;
    for (size_t i = 0; i < count; i++) {
        if (t[i] >= (t + i)[-1] && (i += evf_first_descent(t + i, count - i)) == count)
            break;
        if (block->raised++ == 0)
            memset(raised_bits, 0, evf_divide_up(block->count, 64) * sizeof(uint64_t));
        const int64_t before = (t + i)[-1];
        block->t_min = EVF_MIN(block->t_min, t[i]);
        block->largest_raise = EVF_MAX(block->largest_raise, (uint64_t)before - (uint64_t)t[i]);
        raised_bits[(first + i) / 64] |= (uint64_t)1 << (first + i) % 64;
        t[i] = before;
    }
}

/* Stores `count` of the block's times as short ones, unless they fall or do not fit. The last is
 * compared too, since the kernel's differences wrap at the ends of int64. */
static bool add_short(evf_time_block *block, size_t first, const int64_t *t, size_t count) {
    return t[0] >= t[-1] && t[count - 1] >= t[0] &&
           EVF_KERNEL(evf_shorten_rising)(t, count, block->first_t,
                                          (uint16_t *)(void *)block->times.bytes + first);
}

/* Finishes a block that will not be short. It has `done` short times, and `t` holds
 * the `count` after them. */
static evf_status finish_long(raised_timeline *self, evf_time_block *block, size_t done,
                              const int64_t *t, size_t count, evf_error *err) {
    int64_t *all = (void *)self->decoded.bytes;
    memmove(all + done, t, count * sizeof *t);
    for (size_t i = 0; i < done; i++)
        all[i] = time_in(block, i);
    done += count;
    block->is_short = false;
    const evf_buffer unused = block->times;
    block->times = self->decoded;
    self->decoded = unused;
    const evf_events rest = {.t = all + done, .count = block->count - done};
    const uint64_t start = self->base.index->table->blocks[block->index].first_event;
    EVF_TRY(evf_row_cursor_read(self->cursor, start + done, &rest, err));
    raise_within(block, done, rest.t, rest.count);
    self->was_long = (uint64_t)all[block->count - 1] - (uint64_t)all[0] > UINT16_MAX;
    return EVF_OK;
}

evf_status evf_time_block_load(evf_time_block **block, evf_timeline *timeline, size_t index,
                               evf_error *err) {
    raised_timeline *self = (raised_timeline *)timeline;
    if (!*block && !(*block = calloc(1, sizeof **block)))
        return evf_fail_memory(err);
    evf_time_block *b = *block;
    const evf_block *stored = &timeline->index->table->blocks[index];
    const size_t count = stored->count;
    *b = (evf_time_block){.index = index,
                          .count = count,
                          .is_short = true,
                          .times = b->times,
                          .raised_bits = b->raised_bits,
                          .t_min = INT64_MAX};
    EVF_TRY(evf_buffer_fit(&self->decoded, EVF_CACHE_LINE + count * sizeof(int64_t), err));
    EVF_TRY(evf_buffer_fit(&b->raised_bits, (count / 64 + 1) * sizeof(uint64_t), err));
    EVF_TRY(evf_buffer_fit(&b->times, count * sizeof(uint16_t), err));
    int64_t *t = (void *)(self->decoded.bytes + EVF_CACHE_LINE);
    t[-1] = INT64_MIN;
    const evf_source_ops *ops = evf_reader_source(timeline->index->reader)->ops;
    const size_t most = ops->read_rows || ops->read_part ? PART_TIMES : count;
    for (size_t done = 0, part; done < count; done += part) {
        evf_events times = {.t = t, .count = EVF_MIN(count - done, most)};
        EVF_TRY(evf_row_cursor_read_some(self->cursor, stored->first_event + done, &times, err));
        part = times.count;
        if (done == 0)
            b->first_t = b->t_min = t[0];
        if (self->was_long || !add_short(b, done, t, part)) {
            raise_within(b, done, t, part);
            if (self->was_long || !add_short(b, done, t, part))
                return finish_long(self, b, done, t, part, err);
        }
        t[-1] = t[part - 1];
    }
    return EVF_OK;
}

void evf_time_blocks_free(evf_time_block *blocks) {
    while (blocks) {
        evf_time_block *next = blocks->next;
        evf_buffer_release(&blocks->times);
        evf_buffer_release(&blocks->raised_bits);
        free(blocks);
        blocks = next;
    }
}

static int64_t latest_before(const evf_index *index, size_t block) {
    return block > 0 ? index->latest[block - 1] : INT64_MIN;
}

static uint64_t events_before(const evf_index *index, size_t block) {
    const evf_block_table *table = index->table;
    return block < table->count ? table->blocks[block].first_event : table->event_count;
}

static void note_raise(evf_oddities *oddities, int64_t from, int64_t to) {
    if (from < to && (uint64_t)to - (uint64_t)from > oddities->largest_retiming_us)
        oddities->largest_retiming_us = (uint64_t)to - (uint64_t)from;
}

evf_status evf_index_raised(evf_index *index, evf_error *err) {
    const evf_block_table *table = index->table;
    EVF_TRY(evf_allocate(table->count, sizeof *index->latest, (void **)&index->latest, err));
    EVF_TRY_MEMORY(index->is_counted = calloc(table->count + 1, sizeof *index->is_counted), err);
    for (size_t i = 0; i < table->count; i++) {
        const evf_block *block = &table->blocks[i];
        const int64_t before = latest_before(index, i);
        index->latest[i] = EVF_MAX(before, block->t_max);
        /* A block that lies wholly behind a spike is counted now, as no window may ever read it. */
        if (block->count > 0 && block->t_max < before) {
            index->oddities.retimed += block->count;
            note_raise(&index->oddities, block->t_min, before);
            index->is_counted[i] = true;
        }
    }
    return EVF_OK;
}

evf_status evf_index_open_unscanned(const evf_reader *reader, const evf_block_table *table,
                                    uint32_t fold_width, evf_index **index, evf_error *err) {
    int64_t *latest = NULL;
    EVF_TRY(evf_allocate(table->count, sizeof *latest, (void **)&latest, err));
    if (!(*index = malloc(sizeof **index))) {
        evf_free(latest);
        return evf_fail_memory(err);
    }
    **index = (evf_index){.rule = EVF_RUNNING_MAXIMUM,
                          .count = table->event_count,
                          .name = evf_reader_source(reader)->file.path,
                          .reader = reader,
                          .table = table,
                          .fold_width = fold_width,
                          .latest = latest};
    return EVF_OK;
}

/* Counts how many of the block's first `count` events were raised within the block. */
static uint64_t raised_among(const evf_time_block *block, size_t count) {
    if (block->raised == 0 || count == block->count)
        return block->raised;
    const uint64_t *raised_bits = (const void *)block->raised_bits.bytes;
    uint64_t raised = 0;
    for (size_t word = 0; word < count / 64; word++)
        raised += (uint64_t)__builtin_popcountll(raised_bits[word]);
    const uint64_t rest = raised_bits[count / 64] & (((uint64_t)1 << count % 64) - 1);
    return raised + (uint64_t)__builtin_popcountll(rest);
}

static void count_in_block(evf_timeline *timeline, const evf_time_block *block) {
    evf_oddities *oddities = &timeline->oddities;
    const int64_t before = latest_before(timeline->index, block->index);
    const size_t behind = count_below_in(block, before);
    oddities->retimed += behind + block->raised - raised_among(block, behind);
    oddities->largest_retiming_us = EVF_MAX(oddities->largest_retiming_us, block->largest_raise);
    note_raise(oddities, block->t_min, before);
}

void evf_timeline_lead(evf_timeline *timeline) {
    ((raised_timeline *)timeline)->known = 0;
}

void evf_timeline_append(evf_timeline *leader, evf_time_block *block) {
    raised_timeline *self = (raised_timeline *)leader;
    count_in_block(leader, block);
    const int64_t before = latest_before(leader->index, self->known);
    leader->index->latest[self->known++] =
        block->count > 0 ? EVF_MAX(before, time_in(block, block->count - 1)) : before;
    evf_time_block **tail = &self->held;
    while (*tail)
        tail = &(*tail)->next;
    *tail = block;
    block->next = NULL;
    self->held_count++;
}

bool evf_timeline_covers(const evf_timeline *leader, int64_t last) {
    const size_t known = ((const raised_timeline *)leader)->known;
    return known == leader->index->table->count || latest_before(leader->index, known) > last;
}

evf_time_block *evf_timeline_retire(evf_timeline *leader, const evf_bounds *next) {
    raised_timeline *self = (raised_timeline *)leader;
    const evf_index *index = leader->index;
    evf_time_block *oldest = self->held;
    if (!oldest)
        return NULL;
    bool needed = next && index->latest[oldest->index] >= next->span.first;
    if (needed && next->last_events) {
        const size_t reached = evf_count_up_to(index->latest, self->known, next->span.last);
        needed = events_before(index, oldest->index + 1) + next->last_events >
                 events_before(index, reached);
    }
    if (needed && self->held_count <= MAX_HELD)
        return NULL;
    self->held = oldest->next;
    self->held_count--;
    oldest->next = NULL;
    return oldest;
}

static evf_status times_of(raised_timeline *self, size_t index, bool keep,
                           const evf_time_block **found, evf_error *err) {
    for (*found = self->held; *found; *found = (*found)->next)
        if ((*found)->index == index)
            return EVF_OK;
    size_t slot = 0;
    if (!evf_slots_find(&self->slots, index, keep, &slot)) {
        EVF_TRY(evf_time_block_load(&self->spares[slot], &self->base, index, err));
        evf_slots_fill(&self->slots, slot, index);
        atomic_bool *is_counted = self->base.index->is_counted;
        if (is_counted && !atomic_exchange(&is_counted[index], true))
            count_in_block(&self->base, self->spares[slot]);
    }
    *found = self->spares[slot];
    return EVF_OK;
}

static evf_status position_of(evf_timeline *timeline, int64_t limit, uint64_t *position,
                              evf_error *err) {
    raised_timeline *self = (raised_timeline *)timeline;
    const size_t index = evf_count_below(timeline->index->latest, self->known, limit);
    *position = events_before(timeline->index, index);
    if (index == self->known)
        return EVF_OK;
    const evf_time_block *block = NULL;
    EVF_TRY(times_of(self, index, false, &block, err));
    *position += count_below_in(block, limit);
    return EVF_OK;
}

static size_t block_at(const raised_timeline *self, uint64_t position) {
    size_t low = 0;
    for (size_t high = self->known; low + 1 < high;) {
        const size_t middle = low + (high - low) / 2;
        if (events_before(self->base.index, middle) <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static evf_status time_at(evf_timeline *timeline, uint64_t position, int64_t *t, evf_error *err) {
    raised_timeline *self = (raised_timeline *)timeline;
    const size_t index = block_at(self, position);
    const evf_time_block *block = NULL;
    EVF_TRY(times_of(self, index, true, &block, err));
    *t = EVF_MAX(latest_before(timeline->index, index),
                 time_in(block, (size_t)(position - events_before(timeline->index, index))));
    return EVF_OK;
}

static evf_status view(evf_timeline *timeline, const evf_view_request *request, evf_chunk *chunk,
                       evf_error *err) {
    raised_timeline *self = (raised_timeline *)timeline;
    if (!request->needs_times &&
        evf_row_cursor_lend_pixels(self->cursor, request->first, request->stop, &chunk->events))
        return EVF_OK;
    /* Views of rows are aligned so that none crosses a boundary between the file's chunks. Other
     * views end with their block, since the next one's pixels may be there to lend. */
    const bool has_rows = evf_reader_source(timeline->index->reader)->ops->read_rows != NULL;
    const uint64_t start = request->first - (has_rows ? request->first % VIEW_EVENTS : 0);
    const uint64_t stop = EVF_MIN(request->stop, start + VIEW_EVENTS);
    evf_events *events = &chunk->events;
    *events = (evf_events){request->needs_times ? self->t : NULL, self->x, self->y, self->p,
                           (size_t)(stop - request->first)};
    EVF_TRY(evf_row_cursor_read_some(self->cursor, request->first, events, err));
    if (!request->needs_times)
        return EVF_OK;
    evf_raise_times(events->t, events->count, request->earliest, NULL);
    if (events->t[events->count - 1] > request->latest)
        return evf_fail(err, EVF_CORRUPT, "%s: its times changed while it was being read",
                        timeline->index->name);
    return EVF_OK;
}

static evf_status count_retimed(evf_timeline *timeline, uint64_t first, uint64_t stop,
                                evf_error *err) {
    raised_timeline *self = (raised_timeline *)timeline;
    atomic_bool *is_counted = timeline->index->is_counted;
    if (!is_counted || first == stop)
        return EVF_OK;
    const evf_time_block *block = NULL;
    for (size_t i = block_at(self, first), last = block_at(self, stop - 1); i <= last; i++)
        if (!is_counted[i])
            EVF_TRY(times_of(self, i, false, &block, err));
    return EVF_OK;
}

static void destroy(evf_timeline *timeline) {
    raised_timeline *self = (raised_timeline *)timeline;
    evf_time_blocks_free(self->held);
    for (size_t i = 0; i < SPARE_BLOCKS; i++)
        evf_time_blocks_free(self->spares[i]);
    evf_buffer_release(&self->decoded);
    evf_row_cursor_destroy(self->cursor);
    evf_free(self);
}

evf_status evf_raised_timeline_create(const evf_index *index, evf_timeline **timeline,
                                      evf_error *err) {
    static const evf_timeline_ops ops = {.position_of = position_of,
                                         .time_at = time_at,
                                         .view = view,
                                         .count_retimed = count_retimed,
                                         .destroy = destroy};
    raised_timeline *self = NULL;
    EVF_TRY(evf_allocate(1, sizeof *self, (void **)&self, err));
    memset(self, 0, offsetof(raised_timeline, x));
    self->base.ops = &ops;
    self->known = index->table->count;
    self->slots.count = SPARE_BLOCKS;
    const evf_status status =
        evf_row_cursor_create(index->reader, index->table, index->fold_width, &self->cursor, err);
    if (status == EVF_OK)
        *timeline = &self->base;
    else
        destroy(&self->base);
    return status;
}

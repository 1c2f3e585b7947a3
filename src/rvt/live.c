/* Windows from events as they arrive. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/util.h"
#include "evflux/decode.h"
#include "rvt/assembler.h"
#include "rvt/grid.h"

struct evf_rvt_live {
    evf_rvt_config config;
    evf_assembler *assembler;
    evf_decoder *decoder;
    evf_rvt_oddities oddities;

    int64_t *grid; /* NULL: a regular grid from `start`. */
    size_t grid_size;
    int64_t start;
    bool has_start;
    uint64_t closed; /* Windows. */
    uint64_t taken;

    /* The events that a window may still need are [head, store.count), with repaired times. */
    evf_events store;
    size_t capacity;
    size_t head;
    uint64_t discarded; /* The position in the stream of the store's first place. */
    uint64_t seen;      /* The end of the last window taken, as a position. */
    int64_t latest;

    /* Windows that closed in silence or on a flush, with the events that had come by then. */
    evf_times cut_windows;
    evf_times cut_positions;
    size_t next_cut;
};

static const evf_rvt_layout *layout_of(const evf_rvt_live *self) {
    return &self->assembler->layout;
}

static int64_t end_of(const evf_rvt_live *self, uint64_t window) {
    if (self->grid)
        return window < self->grid_size ? self->grid[window] : INT64_MAX;
    int64_t end = 0;
    if (__builtin_mul_overflow(window + 1, layout_of(self)->stride_us, &end) ||
        __builtin_add_overflow(end, self->start, &end))
        return INT64_MAX;
    return end;
}

/* The number of windows that end at or before `t`. */
static uint64_t windows_up_to(evf_rvt_live *self, int64_t t) {
    if (self->grid)
        return evf_count_up_to(self->grid, self->grid_size, t);
    if (t <= self->start)
        return 0;
    return ((uint64_t)t - (uint64_t)self->start) / (uint64_t)layout_of(self)->stride_us;
}

static void note_first_time(evf_rvt_live *self, int64_t t) {
    if (!self->has_start)
        self->start = t;
    self->has_start = true;
}

static evf_status set_up(evf_rvt_live *self, const evf_rvt_live_options *given, evf_error *err) {
    evf_rvt_live_options options;
    EVF_TRY(evf_copy_options(&options, sizeof options, given, err));
    evf_rvt_layout layout;
    EVF_TRY(evf_resolve_layout(&self->config, NULL, &layout, err));
    EVF_TRY(evf_assembler_create(&layout, self->config.tensor.backend, 1, &self->assembler, err));
    if (options.start_us && options.grid)
        return evf_fail(err, EVF_INVALID, "give a start or a grid, not both");
    if (options.start_us)
        note_first_time(self, *options.start_us);
    if (!options.grid)
        return EVF_OK;
    EVF_TRY(evf_check_grid(options.grid, options.grid_size, err));
    EVF_TRY(evf_allocate(options.grid_size, sizeof *self->grid, (void **)&self->grid, err));
    memcpy(self->grid, options.grid, options.grid_size * sizeof *self->grid);
    self->grid_size = options.grid_size;
    return EVF_OK;
}

evf_status evf_rvt_live_create(const evf_rvt_config *config, const evf_rvt_live_options *options,
                               evf_rvt_live **live, evf_error *err) {
    evf_rvt_live *self = calloc(1, sizeof *self);
    if (!self)
        return evf_fail_memory(err);
    self->config = *config;
    self->latest = INT64_MIN;
    const evf_status status = set_up(self, options, err);
    if (status != EVF_OK) {
        evf_rvt_live_destroy(self);
        self = NULL;
    }
    *live = self;
    return status;
}

void evf_rvt_live_destroy(evf_rvt_live *live) {
    if (!live)
        return;
    evf_assembler_destroy(live->assembler);
    evf_decoder_destroy(live->decoder);
    evf_events_free(&live->store);
    free(live->grid);
    free(live->cut_windows.at);
    free(live->cut_positions.at);
    free(live);
}

const evf_rvt_layout *evf_rvt_live_layout(const evf_rvt_live *live) {
    return layout_of(live);
}

evf_rvt_oddities evf_rvt_live_oddities(const evf_rvt_live *live) {
    evf_rvt_oddities oddities = live->oddities;
    oddities.spilled = live->assembler->stacker->spilled;
    oddities.dropped = live->assembler->stacker->dropped;
    return oddities;
}

/* The places of the next window to be taken, among the events that have come in time for it. */
static void locate_next(const evf_rvt_live *self, size_t *first, size_t *stop) {
    *first = *stop = self->head;
    size_t available = self->store.count;
    if (self->next_cut < self->cut_windows.count)
        available = (size_t)((uint64_t)self->cut_positions.at[self->next_cut] - self->discarded);
    if (available <= self->head)
        return;
    const evf_rvt_layout *layout = layout_of(self);
    const int64_t *t = self->store.t + self->head;
    const int64_t end = end_of(self, self->taken);
    const size_t count = evf_count_up_to(t, available - self->head, end);
    *stop += count;
    *first += layout->window_events
                  ? count - EVF_MIN(count, (size_t)layout->window_events)
                  : evf_count_below(t, count, evf_window_start(end, layout->window_us));
}

/* Drops the events that no window needs any more, and grows only if that frees too little. */
static evf_status make_room(evf_rvt_live *self, size_t more, evf_error *err) {
    if (self->store.t && more <= self->capacity - self->store.count)
        return EVF_OK;
    size_t first = 0;
    size_t stop = 0;
    locate_next(self, &first, &stop);
    const evf_events kept = evf_events_view(&self->store, first, self->store.count - first);
    evf_events store = self->store;
    const bool grows = !store.t || 2 * (kept.count + more) > self->capacity;
    if (grows) {
        EVF_TRY(evf_events_allocate(&store, 2 * (kept.count + more), EVF_COLUMNS_ALL, err));
        self->capacity = store.count;
    }
    evf_events_copy(&store, &kept);
    if (grows)
        evf_events_free(&self->store);
    self->store = store;
    self->store.count = kept.count;
    self->discarded += first;
    self->head = 0;
    return EVF_OK;
}

static void close_passed(evf_rvt_live *self) {
    const uint64_t passed = self->latest > INT64_MIN ? windows_up_to(self, self->latest - 1) : 0;
    self->closed = EVF_MAX(self->closed, passed);
}

/* Counts an event that is behind the stream, and returns its repaired time. */
static int64_t admit_straggler(evf_rvt_live *self, int64_t t) {
    evf_rvt_oddities *oddities = &self->oddities;
    close_passed(self);
    oddities->late += self->closed > 0 && t <= end_of(self, self->closed - 1);
    if (t >= self->latest)
        return t;
    const uint64_t raise = (uint64_t)self->latest - (uint64_t)t;
    oddities->largest_retiming_us = EVF_MAX(oddities->largest_retiming_us, raise);
    oddities->retimed++;
    return self->latest;
}

evf_status evf_rvt_live_push(evf_rvt_live *live, const evf_events *events, evf_error *err) {
    if (events->count == 0)
        return EVF_OK;
    EVF_TRY(evf_require_all_columns(events, err));
    EVF_TRY(make_room(live, events->count, err));
    note_first_time(live, events->t[0]);
    const evf_events *store = &live->store;
    const size_t at = store->count;
    const evf_events added = {store->t + at, store->x + at, store->y + at, store->p + at,
                              events->count};
    evf_events_copy(&added, events);
    live->store.count += added.count;
    const int64_t closed_up_to = live->closed ? end_of(live, live->closed - 1) : INT64_MIN;
    for (size_t i = 0; i < added.count; i++) {
        if (added.t[i] < live->latest || added.t[i] <= closed_up_to)
            added.t[i] = admit_straggler(live, added.t[i]);
        live->latest = added.t[i];
    }
    close_passed(live);
    return EVF_OK;
}

evf_status evf_rvt_live_push_bytes(evf_rvt_live *live, const void *bytes, size_t size,
                                   evf_error *err) {
    if (!live->decoder) {
        const evf_open_options options = evf_rvt_config_open_options(&live->config);
        EVF_TRY(evf_decoder_create(&options, &live->decoder, err));
    }
    evf_events events;
    EVF_TRY(evf_decoder_push(live->decoder, bytes, size, &events, err));
    return evf_rvt_live_push(live, &events, err);
}

/* Closes windows that later events could still fall in, and keeps those events out of them. */
static evf_status close_early(evf_rvt_live *self, uint64_t windows, evf_error *err) {
    if (windows <= self->closed)
        return EVF_OK;
    self->cut_positions.count = self->cut_windows.count;
    EVF_TRY(evf_times_append(&self->cut_positions, (int64_t)(self->discarded + self->store.count),
                             err));
    EVF_TRY(evf_times_append(&self->cut_windows, (int64_t)windows, err));
    self->closed = windows;
    return EVF_OK;
}

evf_status evf_rvt_live_advance(evf_rvt_live *live, int64_t t_us, evf_error *err) {
    note_first_time(live, t_us);
    return close_early(live, windows_up_to(live, t_us), err);
}

evf_status evf_rvt_live_flush(evf_rvt_live *live, evf_error *err) {
    if (live->grid)
        return close_early(live, live->grid_size, err);
    if (live->latest == INT64_MIN)
        return EVF_OK;
    return close_early(live, windows_up_to(live, live->latest - 1) + 1, err);
}

uint64_t evf_rvt_live_ready(const evf_rvt_live *live) {
    return live->closed - live->taken;
}

evf_status evf_rvt_live_take(evf_rvt_live *live, int64_t *end_us, void *out, evf_error *err) {
    if (evf_rvt_live_ready(live) == 0)
        return evf_fail(err, EVF_INVALID, "no window has closed");
    size_t first = 0;
    size_t stop = 0;
    locate_next(live, &first, &stop);
    evf_stacker *stacker = live->assembler->stacker;
    if (first < stop) {
        const evf_events window = evf_events_view(&live->store, first, stop - first);
        const uint64_t position = live->discarded + first;
        const size_t seen =
            live->seen > position ? EVF_MIN(live->seen - position, window.count) : 0;
        EVF_TRY(evf_stacker_add_sorted(stacker, &window, seen, err));
    }
    EVF_TRY(stacker->counter->take_dense(stacker->counter, out, err));
    *end_us = end_of(live, live->taken++);
    live->head = first;
    live->seen = live->discarded + stop;
    if (live->next_cut < live->cut_windows.count &&
        live->taken == (uint64_t)live->cut_windows.at[live->next_cut] &&
        ++live->next_cut == live->cut_windows.count)
        live->next_cut = live->cut_windows.count = 0;
    return EVF_OK;
}

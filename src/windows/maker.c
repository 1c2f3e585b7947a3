#include "windows/maker.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/os/system.h"
#include "core/util.h"
#include "represent/fields.h"

enum {
    POLL_EVENTS = 1 << 20,
    /* A longer window passes twice through stages that stream: for its extent, then its tensor. */
    HOLD_EVENTS = 1 << 20,
    /* Rectifying events in memory twice costs less than buffers that outgrow the caches. */
    HOLD_EVENTS_TO_RECTIFY = 1 << 17
};

void evf_maker_release(evf_maker *maker) {
    evf_builder_destroy(maker->builder);
    evf_free(maker->fit_map);
    evf_free(maker->unhalved);
    evf_chain_run_destroy(maker->run);
    evf_event_buffer_release(&maker->held);
    evf_event_buffer_release(&maker->changed);
    free(maker->points);
    *maker = (evf_maker){.siblings = maker->siblings,
                         .oddities = maker->oddities,
                         .times_decoding = maker->times_decoding};
}

/* ---- Binding to a recipe ---- */

static evf_status bind_stages(evf_maker *self, const evf_recipe *recipe, evf_error *err) {
    if (!recipe->chain || (self->run && self->run_recipe == recipe->serial))
        return EVF_OK;
    evf_chain_run_destroy(self->run);
    self->run = NULL;
    self->run_recipe = recipe->serial;
    return evf_chain_run_create(recipe->chain, &self->run, err);
}

/* One map serves rows and columns, since fitting keeps the aspect. */
static evf_status create_fit_map(evf_maker *self, const evf_fit *fit, evf_error *err) {
    const uint32_t size = EVF_MAX(self->events_width, self->events_height);
    EVF_TRY(evf_allocate(size, sizeof *self->fit_map, (void **)&self->fit_map, err));
    for (uint32_t i = 0; i < size; i++)
        self->fit_map[i] = (int32_t)((uint64_t)i * fit->numerator / fit->denominator);
    return EVF_OK;
}

static evf_status bind_builder(evf_maker *self, const evf_recipe *recipe, evf_error *err) {
    if (self->builder && self->events_width == recipe->traits.width &&
        self->events_height == recipe->traits.height)
        return EVF_OK;
    evf_maker_release(self);
    self->events_width = recipe->traits.width;
    self->events_height = recipe->traits.height;
    evf_tensor_spec spec = recipe->spec;
    if (recipe->fit.numerator)
        EVF_TRY(create_fit_map(self, &recipe->fit, err));
    if (recipe->fit.numerator && spec.kind->takes_rules) {
        spec.rules.row_map = spec.rules.column_map = self->fit_map;
        spec.rules.map_width = self->events_width;
        spec.rules.map_height = self->events_height;
    }
    if (recipe->halves)
        EVF_TRY(evf_allocate(spec.shape.bytes, 1, &self->unhalved, err));
    return evf_builder_create(&spec, EVF_MAX(self->siblings, 1), &self->builder, err);
}

/* ---- From the timeline through the stages ---- */

typedef struct {
    evf_maker *maker;
    const evf_making *making;
    evf_stretch rest;
    uint64_t next_poll;
} feed;

static feed feed_of(evf_maker *self, const evf_making *making, bool needs_times) {
    const evf_window *window = &making->window;
    return (feed){
        self,
        making,
        {window->first, window->stop, needs_times, window->first_t, window->last_t, false},
        window->first + POLL_EVENTS};
}

static bool has_more(const feed *from) {
    return from->rest.first < from->rest.stop;
}

/* A chunk lies wholly before `seen`, or wholly after. */
static evf_status next_chunk(feed *from, evf_chunk *chunk, evf_error *err) {
    if (from->rest.first >= from->next_poll) {
        EVF_TRY(evf_check_interrupt(from->making->context, err));
        from->next_poll += POLL_EVENTS;
    }
    const uint64_t stop = from->rest.stop;
    if (from->rest.first < from->making->seen)
        from->rest.stop = EVF_MIN(stop, from->making->seen);
    evf_maker *maker = from->maker;
    if (maker->times_decoding)
        maker->decode_ns -= evf_os_clock_ns();
    const evf_status status = evf_timeline_next(from->making->timeline, &from->rest, chunk, err);
    if (maker->times_decoding)
        maker->decode_ns += evf_os_clock_ns();
    from->rest.stop = stop;
    return status;
}

static evf_status begin_stages(evf_maker *self, const evf_making *making, evf_error *err) {
    const evf_draw_key key = {making->recipe->seed, making->epoch, making->number};
    return making->recipe->chain ? evf_chain_begin(self->run, key, err) : EVF_OK;
}

/* The next chunk after stages that stream. */
static evf_status next_staged(feed *from, evf_chunk *chunk, uint64_t *dropped, evf_error *err) {
    EVF_TRY(next_chunk(from, chunk, err));
    if (!from->making->recipe->chain)
        return EVF_OK;
    const evf_events events = chunk->events;
    return evf_chain_apply(from->maker->run, &events, chunk, dropped, err);
}

/* All of the window after the stages. */
static evf_status stage_whole(evf_maker *self, const evf_making *making, evf_chunk *staged,
                              evf_error *err) {
    const size_t count = (size_t)(making->window.stop - making->window.first);
    evf_chunk chunk = {0};
    self->held.events.count = 0;
    feed from = feed_of(self, making, true);
    from.rest.at_once = true;
    while (has_more(&from)) {
        EVF_TRY(next_chunk(&from, &chunk, err));
        if (chunk.events.count == count)
            break;
        EVF_TRY(evf_event_buffer_reserve(&self->held, count, err));
        EVF_TRY(evf_event_buffer_append(&self->held, &chunk.events, err));
    }
    if (count == 0)
        EVF_TRY(evf_event_buffer_reserve(&self->held, 1, err));
    const evf_events all =
        count > 0 && chunk.events.count == count ? chunk.events : self->held.events;
    EVF_TRY(begin_stages(self, making, err));
    return evf_chain_apply(self->run, &all, staged, &self->oddities.dropped, err);
}

static evf_status copy_for_change(evf_maker *self, evf_chunk *chunk, evf_error *err) {
    if (chunk->events.t == self->changed.events.t)
        return EVF_OK;
    const size_t count = chunk->events.count;
    self->changed.events.count = 0;
    EVF_TRY(evf_event_buffer_append(&self->changed, &chunk->events, err));
    chunk->events = self->changed.events;
    if (!chunk->points)
        return EVF_OK;
    EVF_TRY(evf_reserve(&self->points, &self->point_capacity, count, sizeof *self->points, err));
    chunk->points = memcpy(self->points, chunk->points, count * sizeof *self->points);
    return EVF_OK;
}

static evf_status put_in_order(evf_maker *self, evf_chunk *chunk, evf_error *err) {
    if (evf_first_descent(chunk->events.t, chunk->events.count) == chunk->events.count)
        return EVF_OK;
    EVF_TRY(copy_for_change(self, chunk, err));
    void *const points = chunk->points;
    return evf_sort_with(&chunk->events, &points, points != NULL, sizeof *chunk->points, err);
}

/* ---- Into the representation ---- */

/* For the kinds that take no maps. */
static evf_status fit_chunk(evf_maker *self, const evf_fit *fit, evf_chunk *chunk, evf_error *err) {
    EVF_TRY(copy_for_change(self, chunk, err));
    const evf_events events = chunk->events;
    for (size_t i = 0; i < events.count; i++) {
        const bool is_inside =
            events.x[i] < self->events_width && events.y[i] < self->events_height;
        events.x[i] = is_inside ? (uint16_t)self->fit_map[events.x[i]] : UINT16_MAX;
        events.y[i] = is_inside ? (uint16_t)self->fit_map[events.y[i]] : UINT16_MAX;
    }
    const float scale = (float)fit->numerator / (float)fit->denominator;
    for (size_t i = 0; chunk->points && i < events.count; i++)
        chunk->points[i] = (evf_point){chunk->points[i].x * scale, chunk->points[i].y * scale};
    return EVF_OK;
}

static evf_status add_chunk(evf_maker *self, const evf_recipe *recipe, evf_chunk chunk,
                            evf_error *err) {
    if (recipe->fit.numerator && !recipe->spec.kind->takes_rules && chunk.events.count > 0)
        EVF_TRY(fit_chunk(self, &recipe->fit, &chunk, err));
    return evf_builder_add(self->builder, &chunk, err);
}

static void take_counts(evf_maker *self, bool are_new) {
    evf_builder *builder = self->builder;
    self->oddities.dropped += are_new ? builder->dropped : 0;
    self->oddities.spilled += are_new ? builder->spilled : 0;
    builder->dropped = builder->spilled = 0;
}

static evf_status begin(evf_maker *self, const evf_making *making, evf_extent extent, void *out,
                        evf_error *err) {
    const evf_time_range *range = making->range;
    if (range && extent.events > 0 && range->start > INT64_MIN)
        extent.first_us = EVF_MIN(extent.first_us, range->start);
    if (range && extent.events > 0 && range->end < INT64_MAX)
        extent.last_us = EVF_MAX(extent.last_us, range->end);
    return evf_builder_begin(self->builder, &(evf_window_head){extent, out, making->context}, err);
}

static evf_extent own_extent(const evf_window *window) {
    return (evf_extent){window->first_t, window->last_t, window->stop - window->first};
}

static evf_status add_by_bins(evf_maker *self, const evf_making *making, void *out,
                              evf_error *err) {
    evf_window window = making->window;
    uint64_t own_edges[EVF_MAX_STACK_BINS + 1];
    if (!window.bin_edges)
        EVF_TRY(evf_locate_bins(making->timeline, &making->recipe->spec, own_edges, &window, err));
    EVF_TRY(begin(self, making, own_extent(&window), out, err));
    const uint64_t *edges = window.bin_edges;
    uint32_t bin = 0;
    for (feed from = feed_of(self, making, false); has_more(&from);) {
        const uint64_t first = from.rest.first;
        evf_chunk chunk;
        EVF_TRY(next_chunk(&from, &chunk, err));
        for (uint64_t at = first; at < from.rest.first;) {
            while (edges[bin + 1] <= at)
                bin++;
            const evf_events part = evf_events_view(&chunk.events, (size_t)(at - first),
                                                    EVF_MIN(from.rest.first, edges[bin + 1]) - at);
            EVF_TRY(self->builder->spec.kind->add_to_bin(self->builder, &part, bin, err));
            at += part.count;
        }
        take_counts(self, first >= making->seen);
    }
    return EVF_OK;
}

static void extend(evf_extent *extent, const evf_events *sorted) {
    if (sorted->count == 0)
        return;
    extent->first_us = EVF_MIN(extent->first_us, sorted->t[0]);
    extent->last_us = sorted->t[sorted->count - 1];
    extent->events += sorted->count;
}

static evf_status add_whole(evf_maker *self, const evf_making *making, void *out, evf_error *err) {
    evf_chunk chunk;
    evf_extent extent = {INT64_MAX, INT64_MIN, 0};
    EVF_TRY(stage_whole(self, making, &chunk, err));
    EVF_TRY(put_in_order(self, &chunk, err));
    extend(&extent, &chunk.events);
    EVF_TRY(begin(self, making, extent, out, err));
    EVF_TRY(add_chunk(self, making->recipe, chunk, err));
    take_counts(self, true);
    return EVF_OK;
}

static evf_status measure_staged(evf_maker *self, const evf_making *making, evf_extent *extent,
                                 evf_error *err) {
    *extent = (evf_extent){INT64_MAX, INT64_MIN, 0};
    uint64_t counted_later = 0;
    EVF_TRY(begin_stages(self, making, err));
    for (feed from = feed_of(self, making, true); has_more(&from);) {
        evf_chunk chunk;
        EVF_TRY(next_staged(&from, &chunk, &counted_later, err));
        extend(extent, &chunk.events);
    }
    return EVF_OK;
}

static evf_status add_in_chunks(evf_maker *self, const evf_making *making, void *out,
                                evf_error *err) {
    evf_extent extent = own_extent(&making->window);
    if (!making->recipe->traits.keeps_all)
        EVF_TRY(measure_staged(self, making, &extent, err));
    EVF_TRY(begin(self, making, extent, out, err));
    EVF_TRY(begin_stages(self, making, err));
    for (feed from = feed_of(self, making, true); has_more(&from);) {
        const bool is_new = from.rest.first >= making->seen;
        evf_chunk chunk;
        EVF_TRY(next_staged(&from, &chunk, &self->builder->dropped, err));
        EVF_TRY(add_chunk(self, making->recipe, chunk, err));
        take_counts(self, is_new);
    }
    return EVF_OK;
}

static evf_status add_window(evf_maker *self, const evf_making *making, void *out, evf_error *err) {
    const evf_recipe *recipe = making->recipe;
    EVF_TRY(bind_stages(self, recipe, err));
    if (evf_recipe_needs_only_bins(recipe) && making->timeline->ops->review && !making->range)
        return add_by_bins(self, making, out, err);
    const bool repeats_cheaply = recipe->traits.only_rectifies && !making->timeline->index->reader;
    const bool is_short = making->window.stop - making->window.first <=
                          (repeats_cheaply ? HOLD_EVENTS_TO_RECTIFY : HOLD_EVENTS);
    if (!recipe->traits.streams || (!recipe->traits.keeps_all && is_short))
        return add_whole(self, making, out, err);
    return add_in_chunks(self, making, out, err);
}

/* Collects the timeline's oddities. After a failure the buffers may hold half a window. */
static evf_status conclude(evf_maker *self, const evf_making *making, evf_status status,
                           evf_error *err) {
    evf_timeline *timeline = making->timeline;
    if (status == EVF_OK && timeline->ops->review)
        status = timeline->ops->review(timeline, making->window.first, making->window.stop, err);
    evf_oddities_move(&self->oddities, &timeline->oddities);
    if (status != EVF_OK)
        evf_maker_release(self);
    return status;
}

static inline void keep_odd_cells(const char *from, char *to, const evf_tensor_spec *spec,
                                  size_t size) {
    const size_t rows = spec->cells / spec->width;
    for (size_t row = 0; row < rows; row++)
        for (size_t x = 1; row % spec->height % 2 && x < spec->width; x += 2, to += size)
            memcpy(to, from + (row * spec->width + x) * size, size);
}

static evf_status make_tensor(evf_maker *self, const evf_making *making, void *out,
                              evf_error *err) {
    const evf_recipe *recipe = making->recipe;
    EVF_TRY(bind_builder(self, recipe, err));
    EVF_TRY(add_window(self, making, recipe->halves ? self->unhalved : out, err));
    EVF_TRY(evf_builder_take(self->builder, err));
    take_counts(self, true);
    if (recipe->halves && recipe->shape.type == EVF_FLOAT32)
        keep_odd_cells(self->unhalved, out, &recipe->spec, sizeof(float));
    else if (recipe->halves)
        keep_odd_cells(self->unhalved, out, &recipe->spec, evf_type_size(recipe->shape.type));
    return EVF_OK;
}

evf_status evf_make_tensor(evf_maker *maker, const evf_making *making, void *out, evf_error *err) {
    return conclude(maker, making, make_tensor(maker, making, out, err), err);
}

evf_status evf_make_counts(evf_maker *maker, const evf_making *making, evf_error *err) {
    evf_status status = bind_builder(maker, making->recipe, err);
    if (status == EVF_OK)
        status = add_window(maker, making, NULL, err);
    return conclude(maker, making, status, err);
}

evf_status evf_take_cells(evf_maker *maker, evf_cell_sink sink, void *user, evf_error *err) {
    const evf_status status =
        maker->builder->spec.kind->take_cells(maker->builder, sink, user, err);
    if (status != EVF_OK)
        evf_maker_release(maker);
    return status;
}

static evf_status make_events(evf_maker *self, const evf_making *making, evf_event_buffer *to,
                              evf_error *err) {
    evf_chunk chunk;
    EVF_TRY(bind_stages(self, making->recipe, err));
    if (!making->recipe->traits.streams) {
        EVF_TRY(stage_whole(self, making, &chunk, err));
        return evf_event_buffer_append(to, &chunk.events, err);
    }
    EVF_TRY(begin_stages(self, making, err));
    for (feed from = feed_of(self, making, true); has_more(&from);) {
        EVF_TRY(next_staged(&from, &chunk, &self->oddities.dropped, err));
        EVF_TRY(evf_event_buffer_append(to, &chunk.events, err));
    }
    return EVF_OK;
}

evf_status evf_make_events(evf_maker *maker, const evf_making *making, evf_event_buffer *to,
                           evf_error *err) {
    return conclude(maker, making, make_events(maker, making, to, err), err);
}

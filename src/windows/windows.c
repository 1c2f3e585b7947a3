/* Windows in any order, from a recording or from memory. */
#include "windows/windows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "core/util.h"

enum {
    /* Neighbouring windows share decoded blocks, so a thread takes several. */
    MAX_RUN = 16,
    RUNS_PER_THREAD = 4
};

struct evf_seat {
    evf_timeline *timeline;
    evf_maker maker;
};

static void destroy_seat(evf_seat *seat) {
    if (!seat)
        return;
    evf_timeline_destroy(seat->timeline);
    evf_maker_release(&seat->maker);
    free(seat);
}

static evf_status borrow_seat(evf_windows *self, unsigned siblings, evf_seat **seat,
                              evf_error *err) {
    for (unsigned i = 0; i < self->idle_count; i++)
        if ((*seat = atomic_exchange(&self->idle[i], NULL)))
            return EVF_OK;
    if (!(*seat = calloc(1, sizeof **seat)))
        return evf_fail_memory(err);
    (*seat)->maker.siblings = siblings;
    const evf_status status = evf_timeline_create(self->index, &(*seat)->timeline, err);
    if (status != EVF_OK) {
        free(*seat);
        *seat = NULL;
    }
    return status;
}

static void return_seat(evf_windows *self, evf_seat *seat) {
    if (!seat)
        return;
    evf_oddity_log_add(&self->log, &seat->maker.oddities);
    evf_oddity_log_add(&self->log, &seat->timeline->oddities);
    for (unsigned i = 0; i < EVF_MAX_THREADS; i++) {
        unsigned used = i;
        atomic_compare_exchange_strong(&self->idle_count, &used, i + 1);
        evf_seat *none = NULL;
        if (atomic_compare_exchange_strong(&self->idle[i], &none, seat))
            return;
    }
    destroy_seat(seat);
}

static void warn(evf_windows *self, const evf_context *context) {
    const evf_oddity_scene scene =
        evf_recipe_scene(&self->recipe, self->index->name, evf_grid_typical_us(&self->grid));
    evf_oddity_log_warn(&self->log, &scene, context);
    if (self->index->reader)
        evf_reader_tell(self->index->reader, context);
}

void evf_windows_close(evf_windows *windows) {
    if (!windows)
        return;
    for (unsigned i = 0; i < windows->idle_count; i++)
        destroy_seat(windows->idle[i]);
    evf_grid_release(&windows->grid);
    evf_recipe_release(&windows->recipe);
    evf_index_close(windows->index);
    free(windows);
}

static evf_status set_up(evf_windows *self, const evf_event_source *source,
                         const evf_index_options *options, const evf_recipe_request *request,
                         const evf_context *context, evf_error *err) {
    EVF_TRY(evf_recipe_init(&self->recipe, request, err));
    if (source->exact_x && self->recipe.chain)
        return evf_fail(err, EVF_INVALID, "events with fractions take no stages");
    EVF_TRY(evf_index_open(source, options, context, &self->index, err));
    evf_oddity_log_add(&self->log, &self->index->oddities);
    return evf_recipe_survey(&self->recipe, self->index, context, err);
}

evf_status evf_windows_create(const evf_event_source *source, const evf_index_options *options,
                              const evf_recipe_request *request, const evf_context *context,
                              evf_windows **windows, evf_error *err) {
    if (!(*windows = calloc(1, sizeof **windows)))
        return evf_fail_memory(err);
    const evf_status status = set_up(*windows, source, options, request, context, err);
    if (status != EVF_OK) {
        evf_windows_close(*windows);
        *windows = NULL;
    }
    return status;
}

evf_recipe_request evf_request_of(const evf_config *config, const evf_windows_options *options,
                                  const evf_grid *grid, uint32_t width, uint32_t height) {
    evf_recipe_request request = {.width = config->open.width ? config->open.width : width,
                                  .height = config->open.height ? config->open.height : height,
                                  .config = config,
                                  .stages = options->stages,
                                  .tensor = evf_config_tensor_options(config),
                                  .seed = config->seed};
    request.tensor.width = request.tensor.height = 0;
    request.tensor.longest_span_us = evf_grid_longest_span(grid);
    return request;
}

static evf_status fit_grid(evf_windows *self, const evf_context *context, evf_error *err) {
    evf_seat *seat = NULL;
    EVF_TRY(borrow_seat(self, evf_thread_count(context), &seat, err));
    const evf_status status = evf_grid_fit(&self->grid, seat->timeline, context, err);
    return_seat(self, seat);
    return status;
}

static evf_status open_on_grid(const evf_event_source *source, const evf_config *config,
                               const evf_windows_options *options, evf_grid *grid,
                               const evf_context *context, evf_windows **windows, evf_error *err) {
    EVF_TRY(evf_grid_init(grid, config, options, source->reader, false, context, err));
    evf_recording_info sensor = {.width = source->width, .height = source->height};
    if (source->reader)
        sensor = evf_reader_info(source->reader);
    evf_recipe_request request = evf_request_of(config, options, grid, sensor.width, sensor.height);
    request.name = source->reader ? evf_reader_source(source->reader)->file.path : NULL;
    const evf_index_options order = {.rule = EVF_SORTED_TIMES};
    EVF_TRY(evf_windows_create(source, &order, &request, context, windows, err));
    (*windows)->grid = *grid;
    grid->times = (evf_times){0};
    return fit_grid(*windows, context, err);
}

evf_status evf_windows_open(const evf_event_source *source, const evf_config *config,
                            const evf_windows_options *options, const evf_context *context,
                            evf_windows **windows, evf_error *err) {
    *windows = NULL;
    evf_event_source events;
    evf_windows_options given;
    EVF_TRY(evf_copy_options(&events, sizeof events, source, err));
    EVF_TRY(evf_copy_options(&given, sizeof given, options, err));
    EVF_TRY(evf_config_check(config, EVF_GROUPS_WINDOWS, NULL, err));
    evf_grid grid = {0};
    const evf_status status = open_on_grid(&events, config, &given, &grid, context, windows, err);
    evf_grid_release(&grid);
    if (status != EVF_OK) {
        evf_windows_close(*windows);
        *windows = NULL;
    }
    return status;
}

evf_windows_info evf_windows_describe(const evf_windows *windows) {
    const evf_recipe *recipe = &windows->recipe;
    return (evf_windows_info){windows->grid.count, recipe->shape, recipe->traits.width,
                              recipe->traits.height, evf_oddity_log_totals(&windows->log)};
}

evf_status evf_windows_locate(const evf_windows *windows, evf_timeline *timeline, uint64_t number,
                              evf_making *making, evf_error *err) {
    if (number >= windows->grid.count)
        return evf_fail(err, EVF_INVALID, "there are %" PRIu64 " windows, and no window %" PRIu64,
                        windows->grid.count, number);
    making->recipe = &windows->recipe;
    making->timeline = timeline;
    making->number = number;
    const evf_bounds bounds = evf_grid_bounds(&windows->grid, number);
    return evf_locate_window(timeline, &bounds, &making->window, err);
}

evf_status evf_windows_find_seen(const evf_windows *windows, evf_timeline *timeline,
                                 uint64_t number, uint64_t *seen, evf_error *err) {
    *seen = 0;
    if (number == 0 || number >= windows->grid.count)
        return EVF_OK;
    const evf_bounds before = evf_grid_bounds(&windows->grid, number - 1);
    const evf_bounds own = evf_grid_bounds(&windows->grid, number);
    if (before.by_position)
        *seen = before.stop;
    else if (before.span.last >= own.span.first && before.span.last <= own.span.last &&
             before.span.last < INT64_MAX)
        return timeline->ops->position_of(timeline, before.span.last + 1, seen, err);
    return EVF_OK;
}

evf_status evf_windows_spans(evf_windows *windows, const evf_context *context,
                             evf_time_range *spans, evf_error *err) {
    evf_seat *seat = NULL;
    evf_status status = borrow_seat(windows, 1, &seat, err);
    evf_making making = {0};
    for (uint64_t i = 0; status == EVF_OK && i < windows->grid.count; i++) {
        if (evf_grid_is_by_count(&windows->grid) &&
            (status = evf_check_interrupt(context, err)) == EVF_OK)
            status = evf_windows_locate(windows, seat->timeline, i, &making, err);
        spans[i] = evf_grid_span(&windows->grid, i, &making.window);
    }
    return_seat(windows, seat);
    return status;
}

typedef struct {
    evf_windows *self;
    const uint64_t *indices;
    size_t count;
    size_t run;
    uint64_t epoch;
    const evf_context *context;
    unsigned threads;
    char *out;
} reading;

static evf_status read_run(const reading *r, evf_seat *seat, size_t first,
                           const evf_context *context, evf_error *err) {
    evf_making making = {.epoch = r->epoch, .context = context};
    for (size_t i = first; i < EVF_MIN(first + r->run, r->count); i++) {
        const uint64_t number = r->indices ? r->indices[i] : i;
        if (i > 0 && number == (r->indices ? r->indices[i - 1] : i - 1) + 1)
            EVF_TRY(evf_windows_find_seen(r->self, seat->timeline, number, &making.seen, err));
        else
            making.seen = 0;
        EVF_TRY(evf_windows_locate(r->self, seat->timeline, number, &making, err));
        EVF_TRY(
            evf_make_tensor(&seat->maker, &making, r->out + i * making.recipe->shape.bytes, err));
    }
    return EVF_OK;
}

static evf_status read_task(void *job, size_t task, unsigned worker, evf_error *err) {
    const reading *r = job;
    evf_context context = evf_inner_context(r->context, r->count == 1 ? r->threads : 1);
    if (worker == 0 && r->context) {
        const unsigned threads = context.threads;
        context = *r->context;
        context.threads = threads;
    }
    evf_seat *seat = NULL;
    EVF_TRY(borrow_seat(r->self, r->threads, &seat, err));
    const evf_status status = read_run(r, seat, task * r->run, &context, err);
    return_seat(r->self, seat);
    return status;
}

evf_status evf_windows_read(evf_windows *windows, const uint64_t *indices, size_t count,
                            uint64_t epoch, const evf_context *context, void *out, evf_error *err) {
    if (!windows->recipe.spec.kind)
        return evf_fail(err, EVF_INVALID, "these windows have no representation");
    const unsigned threads = evf_thread_count(context);
    const size_t run = EVF_MIN(count / threads / RUNS_PER_THREAD + 1, (size_t)MAX_RUN);
    reading r = {windows, indices, count, run, epoch, context, threads, out};
    const evf_status status =
        evf_parallel_for(context, evf_divide_up(count, run), read_task, &r, err);
    warn(windows, context);
    return status;
}

static evf_status collect(evf_windows *self, evf_seat *seat, const uint64_t *indices,
                          evf_making *making, evf_event_batch *batch, evf_event_buffer *events,
                          evf_error *err) {
    const size_t wanted = batch->count;
    uint64_t passed = 0; /* Before the stages, which bounds the work of a call. */
    for (batch->count = 0; batch->count < wanted; batch->count++) {
        EVF_TRY(evf_windows_locate(self, seat->timeline, indices[batch->count], making, err));
        const size_t size = (size_t)(making->window.stop - making->window.first);
        passed += size;
        if (batch->count > 0 && passed > batch->room)
            break;
        if (batch->count == 0)
            EVF_TRY(evf_event_buffer_reserve(events, wanted > 1 ? EVF_MAX(size, batch->room) : size,
                                             err));
        EVF_TRY(evf_make_events(&seat->maker, making, events, err));
        batch->ends[batch->count] = events->events.count;
    }
    return EVF_OK;
}

evf_status evf_windows_read_events(evf_windows *windows, const uint64_t *indices, uint64_t epoch,
                                   const evf_context *context, evf_event_batch *batch,
                                   evf_error *err) {
    evf_seat *seat = NULL;
    evf_event_buffer events = {0};
    evf_making making = {.epoch = epoch, .context = context};
    evf_status status = borrow_seat(windows, 1, &seat, err);
    if (status == EVF_OK)
        status = collect(windows, seat, indices, &making, batch, &events, err);
    return_seat(windows, seat);
    warn(windows, context);
    if (status != EVF_OK)
        evf_event_buffer_release(&events);
    batch->events = events.events;
    return status;
}

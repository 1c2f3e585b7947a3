#include "evflux/filter.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/util.h"
#include "stages/hot_pixels.h"
#include "stages/pixel_pass.h"

enum {
    /* Events go through all filters in slabs of this many, which bounds the masks. */
    SLAB_EVENTS = 1 << 20,
    TASK_EVENTS = 1 << 16,
    STRIP_EVENTS = 1024
};

struct evf_filter {
    evf_filter_options options; /* Its pointers lead to the two below. */
    evf_time_range range;
    evf_region *regions;

    evf_pixel_pass counts;
    evf_hot_pixels hot;
    evf_pixel_pass noise;
    bool surveyed;
    bool masking;

    uint8_t *alive; /* What reaches the noise filter. */
    size_t alive_room;
    uint8_t *keep; /* For evf_filter_apply. */
    size_t keep_room;
};

static evf_status check_options(const evf_filter_options *options, evf_error *err) {
    if (options->polarity < -1 || options->polarity > 1)
        return evf_fail(err, EVF_INVALID, "the polarity to keep is -1 or 1, not %d",
                        options->polarity);
    if (options->remove_hot_pixels &&
        !(options->hot_pixel_percentile >= 0 && options->hot_pixel_percentile <= 100))
        return evf_fail(err, EVF_INVALID, "the hot-pixel percentile is from 0 to 100, not %g",
                        options->hot_pixel_percentile);
    if ((unsigned)options->noise > EVF_NOISE_BACKGROUND)
        return evf_fail(err, EVF_INVALID, "unknown noise method number %d", options->noise);
    if (options->noise && !(options->noise_period_us >= 0))
        return evf_fail(err, EVF_INVALID, "the noise filter's period is 0 or more, not %g",
                        options->noise_period_us);
    return EVF_OK;
}

static evf_status configure(evf_filter *self, const evf_filter_options *given, evf_error *err) {
    evf_filter_options *options = &self->options;
    EVF_TRY(evf_copy_options(options, sizeof *options, given, err));
    EVF_TRY(check_options(options, err));
    if (options->range) {
        self->range = *options->range;
        options->range = &self->range;
    }
    if (options->regions) {
        void *copy = NULL;
        EVF_TRY(evf_allocate(options->region_count, sizeof(evf_region), &copy, err));
        self->regions = memcpy(copy, options->regions, options->region_count * sizeof(evf_region));
        options->regions = self->regions;
    }
    const double period = options->noise == EVF_NOISE_REFRACTORY ? floor(options->noise_period_us)
                                                                 : ceil(options->noise_period_us);
    self->noise = (evf_pixel_pass){.method = options->noise,
                                   .period = fabs(period) < 0x1p63 ? (int64_t)period : INT64_MAX,
                                   .like_tonic = options->noise_like_tonic,
                                   .map.unset = EVF_NEVER};
    return EVF_OK;
}

evf_status evf_filter_create(const evf_filter_options *options, evf_filter **filter,
                             evf_error *err) {
    *filter = calloc(1, sizeof **filter);
    if (!*filter)
        return evf_fail_memory(err);
    const evf_status status = configure(*filter, options, err);
    if (status != EVF_OK) {
        evf_filter_destroy(*filter);
        *filter = NULL;
    }
    return status;
}

void evf_filter_destroy(evf_filter *filter) {
    if (!filter)
        return;
    evf_pixel_map_release(&filter->counts.map);
    evf_pixel_map_release(&filter->noise.map);
    evf_free(filter->regions);
    free(filter->hot.bits);
    free(filter->alive);
    free(filter->keep);
    free(filter);
}

static bool needs_extent(const evf_filter *self) {
    return self->options.noise == EVF_NOISE_BACKGROUND && self->options.noise_like_tonic;
}

bool evf_filter_needs_survey(const evf_filter *filter) {
    return filter->options.remove_hot_pixels || needs_extent(filter);
}

static evf_status check_columns(const evf_filter_options *options, const evf_events *events,
                                evf_error *err) {
    const bool by_pixel = options->regions || options->remove_hot_pixels || options->noise;
    if (events->count > 0 &&
        (((options->range || options->noise) && !events->t) ||
         (by_pixel && !(events->x && events->y)) || (options->polarity && !events->p)))
        return evf_fail(err, EVF_INVALID, "the events lack a column that a filter needs");
    return EVF_OK;
}

static void mask_regions(const evf_filter_options *options, const uint16_t *x, const uint16_t *y,
                         size_t count, uint8_t *restrict mask) {
    uint8_t inside[STRIP_EVENTS] = {0};
    for (size_t r = 0; r < options->region_count; r++) {
        const evf_region region = options->regions[r];
        for (size_t i = 0; i < count; i++)
            inside[i] |= (x[i] >= region.x_min) & (x[i] <= region.x_max) & (y[i] >= region.y_min) &
                         (y[i] <= region.y_max);
    }
    for (size_t i = 0; i < count; i++)
        mask[i] &= inside[i];
}

/* The filters that judge each event alone, for at most STRIP_EVENTS from `first` to `end`. */
static void mask_strip(const evf_filter *self, evf_events events, size_t first, size_t end,
                       uint8_t *restrict mask) {
    const evf_filter_options *options = &self->options;
    memset(mask + first, 1, end - first);
    if (options->range)
        for (size_t i = first; i < end; i++)
            mask[i] = (events.t[i] >= self->range.start) & (events.t[i] < self->range.end);
    if (options->regions)
        mask_regions(options, events.x + first, events.y + first, end - first, mask + first);
    if (options->polarity)
        for (size_t i = first; i < end; i++)
            mask[i] &= (events.p[i] > 0) == (options->polarity > 0);
    if (options->remove_hot_pixels && self->masking)
        for (size_t i = first; i < end; i++)
            mask[i] &= !evf_pixel_is_hot(&self->hot, events.x[i], events.y[i]);
}

typedef struct {
    const evf_filter *filter;
    const evf_events *events;
    uint8_t *mask;
} mask_job;

static evf_status mask_part(void *argument, size_t index, unsigned worker, evf_error *err) {
    (void)worker, (void)err;
    const mask_job *job = argument;
    const size_t end = EVF_MIN((index + 1) * TASK_EVENTS, job->events->count);
    for (size_t i = index * TASK_EVENTS; i < end; i += STRIP_EVENTS)
        mask_strip(job->filter, *job->events, i, EVF_MIN(i + STRIP_EVENTS, end), job->mask);
    return EVF_OK;
}

static evf_status mask_alone(const evf_filter *self, const evf_events *events,
                             const evf_context *context, uint8_t *mask, evf_error *err) {
    mask_job job = {self, events, mask};
    return evf_parallel_for(context, evf_divide_up(events->count, TASK_EVENTS), mask_part, &job,
                            err);
}

static evf_events slab_at(const evf_events *events, size_t first) {
    return evf_events_view(events, first, EVF_MIN(events->count - first, (size_t)SLAB_EVENTS));
}

evf_status evf_filter_survey(evf_filter *filter, const evf_events *events,
                             const evf_context *context, evf_error *err) {
    if (filter->masking)
        return evf_fail(err, EVF_INVALID, "a filter's survey must come before its first mask");
    EVF_TRY(check_columns(&filter->options, events, err));
    filter->surveyed = true;
    for (size_t first = 0; first < events->count && evf_filter_needs_survey(filter);
         first += SLAB_EVENTS) {
        const evf_events slab = slab_at(events, first);
        EVF_TRY(evf_reserve(&filter->alive, &filter->alive_room, slab.count, 1, err));
        EVF_TRY(mask_alone(filter, &slab, context, filter->alive, err));
        if (filter->options.remove_hot_pixels)
            EVF_TRY(evf_pixel_pass_run(&filter->counts, &slab, filter->alive, NULL, context, err));
        for (size_t i = 0; needs_extent(filter) && i < slab.count; i++)
            if (filter->alive[i]) {
                filter->noise.x_max = EVF_MAX(filter->noise.x_max, slab.x[i]);
                filter->noise.y_max = EVF_MAX(filter->noise.y_max, slab.y[i]);
            }
    }
    return EVF_OK;
}

static evf_status mask_slab(evf_filter *self, const evf_events *slab, const evf_context *context,
                            uint8_t *keep, evf_error *err) {
    if (!self->options.noise)
        return mask_alone(self, slab, context, keep, err);
    EVF_TRY(evf_reserve(&self->alive, &self->alive_room, slab->count, 1, err));
    EVF_TRY(mask_alone(self, slab, context, self->alive, err));
    memset(keep, 0, slab->count);
    return evf_pixel_pass_run(&self->noise, slab, self->alive, keep, context, err);
}

evf_status evf_filter_mask(evf_filter *filter, const evf_events *events, const evf_context *context,
                           uint8_t *keep, size_t *kept, evf_error *err) {
    *kept = 0;
    EVF_TRY(check_columns(&filter->options, events, err));
    if (events->count > 0 && evf_filter_needs_survey(filter) && !filter->surveyed)
        return evf_fail(err, EVF_INVALID, "this filter needs evf_filter_survey first");
    if (!filter->masking && filter->options.remove_hot_pixels)
        EVF_TRY(evf_hot_pixels_find(&filter->counts.map, filter->options.hot_pixel_percentile,
                                    &filter->hot, err));
    filter->masking = true;
    for (size_t first = 0; first < events->count; first += SLAB_EVENTS) {
        const evf_events slab = slab_at(events, first);
        EVF_TRY(mask_slab(filter, &slab, context, keep + first, err));
        uint32_t sum = 0;
        for (size_t i = 0; i < slab.count; i++)
            sum += keep[first + i];
        *kept += sum;
    }
    return EVF_OK;
}

evf_status evf_filter_apply(evf_filter *filter, evf_events *events, const evf_context *context,
                            evf_error *err) {
    size_t kept = 0;
    EVF_TRY(evf_reserve(&filter->keep, &filter->keep_room, events->count + 1, 1, err));
    EVF_TRY(evf_filter_mask(filter, events, context, filter->keep, &kept, err));
    if (kept < events->count)
        evf_events_select(events, filter->keep, events);
    return EVF_OK;
}

evf_status evf_filter_events(const evf_events *events, const evf_filter_options *options,
                             const evf_context *context, uint8_t *keep, size_t *kept,
                             evf_error *err) {
    evf_filter *filter = NULL;
    EVF_TRY(evf_filter_create(options, &filter, err));
    evf_status status = evf_filter_survey(filter, events, context, err);
    if (status == EVF_OK)
        status = evf_filter_mask(filter, events, context, keep, kept, err);
    evf_filter_destroy(filter);
    return status;
}

void evf_events_select(const evf_events *from, const uint8_t *keep, evf_events *to) {
    const evf_events in = *from, out = *to;
    /* Every event is stored, and overwritten unless it is kept; so the last must be a kept one. */
    size_t end = in.count;
    while (end > 0 && !keep[end - 1])
        end--;
    size_t kept = 0;
    for (size_t i = 0; i < end; i++) {
        if (in.t && out.t)
            out.t[kept] = in.t[i];
        if (in.x && out.x)
            out.x[kept] = in.x[i];
        if (in.y && out.y)
            out.y[kept] = in.y[i];
        if (in.p && out.p)
            out.p[kept] = in.p[i];
        kept += keep[i] != 0;
    }
    to->count = kept;
}

#include "windows/whole.h"

#include "core/util.h"
#include "windows/maker.h"

typedef struct {
    const evf_event_source *source;
    evf_recipe recipe;
    const evf_build_options *options;
    const evf_context *context;
    void *out;
} building;

static evf_status build_from(building *self, evf_index *index, evf_timeline *timeline,
                             evf_maker *maker, evf_error *err) {
    const evf_time_range *range = self->options->range;
    evf_making making = {.recipe = &self->recipe,
                         .timeline = timeline,
                         .epoch = self->options->epoch,
                         .number = self->options->window,
                         .range = range,
                         .context = self->context};
    evf_bounds bounds = {.span = evf_span_of(range)};
    if (range && range->end == INT64_MAX)
        bounds.span.last = INT64_MAX;
    EVF_TRY(evf_recipe_survey(&self->recipe, index, self->context, err));
    EVF_TRY(evf_locate_window(timeline, &bounds, &making.window, err));
    if (making.window.first < making.window.stop && making.window.first_t > making.window.last_t)
        return evf_fail(err, EVF_INVALID, "the events are not in order of time");
    EVF_TRY(evf_make_tensor(maker, &making, self->out, err));
    evf_oddities_move(&maker->oddities, &index->oddities);
    const evf_oddity_scene scene = evf_recipe_scene(&self->recipe, index->name, 0);
    evf_oddities_warn(&maker->oddities, &scene, self->context);
    if (index->reader)
        evf_reader_tell(index->reader, self->context);
    return EVF_OK;
}

static evf_status build(building *self, bool assume_sorted, evf_error *err) {
    const evf_index_options options = {.rule = EVF_SORTED_TIMES, .assume_sorted = assume_sorted};
    evf_index *index = NULL;
    evf_timeline *timeline = NULL;
    evf_maker maker = {0};
    evf_status status = evf_index_open(self->source, &options, self->context, &index, err);
    if (status == EVF_OK)
        status = evf_timeline_create(index, &timeline, err);
    if (status == EVF_OK)
        status = build_from(self, index, timeline, &maker, err);
    evf_maker_release(&maker);
    evf_timeline_destroy(timeline);
    evf_index_close(index);
    return status;
}

evf_status evf_build_whole(const evf_event_source *source, const evf_recipe_request *request,
                           const evf_build_options *options, const evf_context *context, void *out,
                           evf_error *err) {
    building self = {source, .options = options, .context = context, .out = out};
    evf_status status = evf_recipe_init(&self.recipe, request, err);
    if (status == EVF_OK && source->exact_x &&
        (self.recipe.chain || !self.recipe.spec.kind->takes_points))
        status = evf_fail(err, EVF_INVALID, "fractions are for DSEC's grid, without stages");
    /* A range would be found by a search, which needs an order that is certain. */
    const bool can_assume = source->events && !options->range && !self.recipe.traits.needs_survey;
    if (status == EVF_OK) {
        status = build(&self, can_assume, err);
        if (status == EVF_INVALID && can_assume)
            status = build(&self, false, err);
    }
    evf_recipe_release(&self.recipe);
    return status;
}

evf_status evf_build_tensor(const evf_event_source *source, const evf_tensor_options *tensor,
                            const evf_build_options *options, const evf_context *context, void *out,
                            evf_error *err) {
    evf_event_source events;
    evf_build_options given;
    evf_recipe_request request = {0};
    evf_shape shape;
    EVF_TRY(evf_copy_options(&events, sizeof events, source, err));
    EVF_TRY(evf_copy_options(&given, sizeof given, options, err));
    EVF_TRY(evf_copy_options(&request.tensor, sizeof request.tensor, tensor, err));
    EVF_TRY(evf_tensor_describe(&request.tensor, &shape, err));
    const bool has_size = given.stages && events.width;
    request.width = has_size ? events.width : request.tensor.width;
    request.height = has_size ? events.height : request.tensor.height;
    request.stages = given.stages;
    request.seed = given.seed;
    return evf_build_whole(&events, &request, &given, context, out, err);
}

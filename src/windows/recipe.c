#include "windows/recipe.h"

#include <math.h>

#include "core/util.h"
#include "gpu/backend.h"
#include "stages/stage.h"
#include "windows/times.h"

evf_status evf_recipe_resolve_stages(evf_recipe_request *request, evf_stages *all, evf_error *err) {
    const evf_config *config = request->config;
    const evf_stages *own = request->stages;
    const evf_filter_options *given = request->filter;
    request->config = NULL;
    request->stages = all;
    request->filter = NULL;
    if (config || given) {
        const evf_filter_options filter = config ? evf_config_filter_options(config) : *given;
        EVF_TRY(evf_stages_add_filter(all, &filter, err));
        request->filter_count = all->count;
        request->history = (evf_history){.is_needed = filter.noise != EVF_NOISE_NONE,
                                         .period_us = evf_whole_of(ceil(filter.noise_period_us))};
    }
    if (config) {
        const char *map = evf_config_get(config, "rectify");
        const evf_rectify_options lens = {.struct_size = sizeof lens,
                                          .camera = evf_config_get(config, "camera"),
                                          .width = config->rectify_size[0],
                                          .height = config->rectify_size[1]};
        if (map)
            EVF_TRY(evf_stages_add_rectify_from(all, evf_file_for(map, request->name).text, &lens,
                                                err));
    }
    return evf_stages_extend(all, own, err);
}

static evf_status create_chain(evf_recipe *self, const evf_recipe_request *request,
                               bool keep_points, evf_error *err) {
    self->traits = (evf_chain_traits){
        .width = request->width, .height = request->height, .streams = true, .keeps_all = true};
    if (!request->config && !request->stages && !request->filter)
        return EVF_OK;
    EVF_TRY(evf_stages_create(&self->stages, err));
    evf_stages *all = self->stages;
    evf_recipe_request resolved = *request;
    evf_status status = evf_recipe_resolve_stages(&resolved, all, err);
    self->history = resolved.history;
    if (status == EVF_OK && all->count > 0)
        status =
            evf_chain_create(all, request->width, request->height, keep_points, &self->chain, err);
    if (self->chain) {
        evf_chain_let_remember(self->chain, resolved.filter_count);
        self->traits = evf_chain_describe(self->chain);
    }
    return status;
}

static evf_status describe_tensor(evf_recipe *self, const evf_recipe_request *request,
                                  const evf_kind *kind, evf_error *err) {
    evf_tensor_options tensor = request->tensor;
    if (request->fit.numerator) {
        tensor.width = request->fit.width;
        tensor.height = request->fit.height;
    } else if (!tensor.width && !tensor.height) {
        tensor.width = self->traits.width;
        tensor.height = self->traits.height;
    } else if (self->chain &&
               (tensor.width != self->traits.width || tensor.height != self->traits.height)) {
        return evf_fail(err, EVF_INVALID, "the stages lead to %ux%u, and the tensor is %ux%u",
                        self->traits.width, self->traits.height, tensor.width, tensor.height);
    }
    if (!tensor.width || !tensor.height)
        return evf_fail(err, EVF_INVALID, "the sensor's size is not known; give width and height");
    EVF_TRY(evf_tensor_spec_init(&self->spec, &tensor, kind->takes_rules ? &request->rules : NULL,
                                 err));
    self->spec.create_counter = evf_counter_create;
    self->shape = self->spec.shape;
    if (!request->rules.downsample || kind->takes_rules)
        return EVF_OK;
    self->halves_events = kind->is_pixelwise && !self->spec.normalize &&
                          self->spec.split_by != EVF_SPLIT_BY_NUMBER &&
                          !self->traits.gives_points && tensor.width > 1 && tensor.height > 1;
    self->halves_tensor = !self->halves_events;
    self->shape.sides[self->shape.rank - 2] /= 2;
    self->shape.sides[self->shape.rank - 1] /= 2;
    self->shape.bytes =
        self->shape.bytes / tensor.height / tensor.width * (tensor.height / 2) * (tensor.width / 2);
    if (self->halves_events) {
        self->spec.width /= 2;
        self->spec.height /= 2;
        self->spec.shape = self->shape;
        self->spec.cells =
            self->spec.cells / tensor.height / tensor.width * evf_pixel_count(&self->spec);
    }
    return EVF_OK;
}

static evf_status fill(evf_recipe *self, const evf_recipe_request *request, evf_error *err) {
    const evf_kind *kind = NULL;
    if (request->tensor.name)
        EVF_TRY(evf_kind_find(request->tensor.name, &kind, err));
    EVF_TRY(create_chain(self, request, kind && kind->takes_points, err));
    return kind ? describe_tensor(self, request, kind, err) : EVF_OK;
}

evf_status evf_recipe_init(evf_recipe *recipe, const evf_recipe_request *request, evf_error *err) {
    static _Atomic uint64_t serials;
    *recipe = (evf_recipe){.serial = ++serials, .fit = request->fit, .seed = request->seed};
    const evf_status status = fill(recipe, request, err);
    if (status == EVF_INVALID && request->name)
        evf_error_prefix(err, "%s", request->name);
    if (status != EVF_OK || !recipe->spec.kind)
        return status;
    return evf_backend_check(recipe->spec.backend, err);
}

void evf_recipe_release(evf_recipe *recipe) {
    evf_chain_destroy(recipe->chain);
    evf_stages_destroy(recipe->stages);
    *recipe = (evf_recipe){0};
}

static evf_status show_all(evf_recipe *recipe, evf_timeline *timeline, const evf_context *context,
                           evf_error *err) {
    evf_view_request rest = {.stop = timeline->index->count,
                             .needs_times = true,
                             .earliest = INT64_MIN,
                             .latest = INT64_MAX};
    while (rest.first < rest.stop) {
        evf_chunk chunk;
        EVF_TRY(evf_check_interrupt(context, err));
        EVF_TRY(evf_timeline_next(timeline, &rest, &chunk, err));
        EVF_TRY(evf_chain_prescan(recipe->chain, &chunk.events, &(evf_context){.threads = 1}, err));
    }
    return evf_chain_end_prescan(recipe->chain, err);
}

evf_status evf_recipe_prescan(evf_recipe *recipe, const evf_index *index,
                              const evf_context *context, evf_error *err) {
    if (!recipe->traits.needs_prescan)
        return EVF_OK;
    evf_timeline *timeline = NULL;
    EVF_TRY(evf_timeline_create(index, &timeline, err));
    const evf_status status = show_all(recipe, timeline, context, err);
    evf_timeline_destroy(timeline);
    recipe->traits = evf_chain_describe(recipe->chain);
    recipe->traits.needs_prescan = status != EVF_OK;
    return status;
}

evf_oddity_origin evf_recipe_oddity_origin(const evf_recipe *recipe, const char *name,
                                           int64_t window_us) {
    return (evf_oddity_origin){name, recipe->traits.width, recipe->traits.height, window_us};
}

#include "rvt/tree/tensors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "core/util.h"
#include "represent/fields.h"

static evf_status describe_windows(evf_stored_tensors *self, const evf_tensor_shape *stored,
                                   evf_error *err) {
    evf_shape *shape = &self->info.shape;
    *shape = (evf_shape){.rank = 3,
                         .sides = {stored->channels, stored->height, stored->width},
                         .bytes = (uint64_t)stored->channels * stored->height * stored->width *
                                  stored->cell.size};
    self->info.window_count = stored->windows;
    for (evf_type type = EVF_INT8; type <= EVF_FLOAT64; type++) {
        const evf_number number = evf_number_of_type(type);
        if (number.kind == stored->cell.kind && number.size == stored->cell.size)
            shape->type = type;
    }
    if (!shape->type || (stored->cell.big_endian && stored->cell.size > 1))
        return evf_fail(err, EVF_UNSUPPORTED,
                        "%s: its cells are not little-endian integers, float32 or float64",
                        self->path.text);
    return EVF_OK;
}

/* A folder's usual name starts with its representation's. The stored parameters hold the usual
 * name, even if the folder was given another. */
static const char *find_representation(const evf_stored_tensors *self) {
    const evf_path folder = evf_parent_of(self->path.text);
    const char *usual = strstr(self->parameters, " tensor=");
    usual = usual                 ? usual + strlen(" tensor=")
            : self->parameters[0] ? self->parameters
                                  : evf_base_name(folder.text);
    const char *name = NULL;
    for (size_t i = 0; (name = evf_representation_name(i)); i++)
        if (strncmp(usual, name, strlen(name)) == 0 && usual[strlen(name)] == '_')
            break;
    return name;
}

static evf_status load_ends(evf_stored_tensors *self, evf_error *err) {
    char *real = NULL;
    evf_os_real_path(self->path.text, &real);
    const evf_path path =
        evf_join(evf_parent_of(real ? real : self->path.text).text, EVF_TIMES_FILE);
    free(real);
    size_t count = 0;
    EVF_TRY(evf_times_load(path.text, &self->ends, &count, err));
    for (size_t i = 0; i < count; i++)
        self->ends[i] = (int64_t)((uint64_t)self->ends[i] + (uint64_t)self->t_offset_us);
    if (count != self->info.window_count || !evf_origin_has_grid(self->file, self->ends, count))
        return evf_fail(err, EVF_CORRUPT, "%s: is not the grid that %s was written with", path.text,
                        evf_base_name(self->path.text));
    return EVF_OK;
}

/* A map that has changed, or options that mean something else now, must not give other windows. */
static evf_status check_recipe(const evf_stored_tensors *self, evf_error *err) {
    const evf_origin *origin = self->origin;
    evf_rvt_layout layout;
    EVF_TRY(evf_resolve_layout(&origin->config, origin->reader, &layout, err));
    const evf_recipe_request request =
        evf_rvt_request(&origin->config, &layout, origin->reader, NULL);
    evf_recipe recipe = {0};
    const evf_status status = evf_recipe_init(&recipe, &request, err);
    char digest[32];
    snprintf(digest, sizeof digest, " stages=%016" PRIx64, evf_stages_digest(recipe.stages));
    const evf_shape made = recipe.shape;
    evf_recipe_release(&recipe);
    EVF_TRY(status);
    const char *map = evf_config_get(&origin->config, "rectify");
    if (map && !strstr(self->parameters, digest))
        return evf_fail(err, EVF_CONFLICT,
                        "%s: %s: has changed; restore it, or run evflux rvt again with --overwrite",
                        self->path.text, map);
    if (made.bytes != self->info.shape.bytes || made.type != self->info.shape.type ||
        layout.width != self->info.shape.sides[2])
        return evf_fail(err, EVF_CORRUPT,
                        "%s: its options give windows of another shape than it states",
                        self->path.text);
    return EVF_OK;
}

static evf_status open_file(evf_stored_tensors *self, evf_error *err) {
    evf_tensor_shape stored;
    EVF_TRY(evf_tensor_reader_open(self->path.text, &self->reader, &stored, err));
    EVF_TRY(describe_windows(self, &stored, err));
    self->file = evf_tensor_reader_file(self->reader);
    if (!evf_h5_get_ints(self->file, "/", EVF_OFFSET_ATTRIBUTE, &self->t_offset_us, 1))
        self->t_offset_us = 0;
    if (!evf_h5_get_text(self->file, "/", EVF_PARAMETERS_ATTRIBUTE, self->parameters,
                         sizeof self->parameters))
        self->parameters[0] = '\0';
    self->info.representation = find_representation(self);
    if (!stored.omits_windows)
        return EVF_OK;
    EVF_TRY_MEMORY(self->origin = calloc(1, sizeof *self->origin), err);
    EVF_TRY(evf_origin_open(self->file, self->path.text, self->origin, err));
    self->info.recording_path = self->origin->path.text;
    EVF_TRY(check_recipe(self, err));
    return load_ends(self, err);
}

evf_status evf_stored_tensors_open(const char *path, evf_stored_tensors **tensors, evf_error *err) {
    *tensors = calloc(1, sizeof **tensors);
    EVF_TRY_MEMORY(*tensors, err);
    (*tensors)->path = evf_path_of("%s", path);
    evf_status status = open_file(*tensors, err);
    if ((*tensors)->file)
        status = evf_h5_settle((*tensors)->file, status, err);
    if (status != EVF_OK) {
        evf_stored_tensors_close(*tensors);
        *tensors = NULL;
    }
    return status;
}

void evf_stored_tensors_close(evf_stored_tensors *tensors) {
    if (!tensors)
        return;
    evf_windows_close(atomic_load(&tensors->windows));
    if (tensors->origin)
        evf_reader_close(tensors->origin->reader);
    evf_tensor_reader_close(tensors->reader);
    evf_free(tensors->ends);
    free(tensors->origin);
    free(tensors);
}

const evf_stored_info *evf_stored_tensors_describe(const evf_stored_tensors *tensors) {
    return &tensors->info;
}

/* Threads that arrive together each open the windows, and all keep the first to finish. A lock is
 * avoided, since a fork could leave it held. */
static evf_status open_windows(evf_stored_tensors *self, const evf_context *context,
                               evf_windows **windows, evf_error *err) {
    if ((*windows = atomic_load(&self->windows)))
        return EVF_OK;
    evf_windows_options options = EVF_OPTIONS(evf_windows_options);
    options.ends = self->ends;
    options.end_count = (size_t)self->info.window_count;
    evf_windows *own = NULL;
    EVF_TRY(evf_rvt_open_windows(&self->origin->config, self->origin->reader, &options, context,
                                 &own, NULL, err));
    if (atomic_compare_exchange_strong(&self->windows, windows, own))
        *windows = own;
    else
        evf_windows_close(own);
    return EVF_OK;
}

typedef struct {
    evf_stored_tensors *self;
    const uint64_t *indices;
    uint8_t *out;
} stored_read;

static evf_status read_stored(void *argument, size_t index, unsigned EVF_UNUSED(worker),
                              evf_error *err) {
    const stored_read *job = argument;
    return evf_tensor_reader_get(job->self->reader, job->indices[index],
                                 job->out + index * job->self->info.shape.bytes, err);
}

evf_status evf_stored_tensors_read(evf_stored_tensors *tensors, const uint64_t *indices,
                                   size_t count, const evf_context *context, void *out,
                                   evf_error *err) {
    for (size_t i = 0; i < count; i++)
        if (indices[i] >= tensors->info.window_count)
            return evf_fail(err, EVF_INVALID, "%s: has no window %" PRIu64, tensors->path.text,
                            indices[i]);
    if (!tensors->origin || count == 0)
        return evf_parallel_for(context, count, read_stored, &(stored_read){tensors, indices, out},
                                err);
    evf_windows *windows = NULL;
    EVF_TRY(open_windows(tensors, context, &windows, err));
    return evf_windows_read(windows, indices, count, 0, context, out, err);
}

evf_status evf_stored_tensors_check(evf_stored_tensors *tensors, uint64_t window,
                                    const evf_context *context, void *out, evf_error *err) {
    if (tensors->origin)
        return evf_stored_tensors_read(tensors, &window, 1, context, out, err);
    return evf_tensor_reader_check(tensors->reader, window, out, err);
}

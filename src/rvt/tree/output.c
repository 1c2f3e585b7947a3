#include "rvt/tree/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/file.h"
#include "core/os/file.h"
#include "core/util.h"
#include "represent/fields.h"
#include "run/recheck.h"
#include "rvt/tree/stored.h"

enum {
    NO_TENSORS_FILE_BYTES = 8192 /* A tensor file without windows has about this size. */
};

/* This describes what already lies at the destination. */
typedef struct {
    bool has_name;
    bool is_current;    /* It matches this run, labels included. */
    bool omits_windows; /* It matches but has no windows, so replacing it loses nothing. */
    bool has_labels;
    bool labels_differ;
} findings;

static const char *name_of(const evf_output *self) {
    return self->schedule->plan.layout.name;
}

static evf_path name_folder(const evf_output *self, const char *sequence_folder) {
    return evf_join(evf_join(sequence_folder, EVF_REPRESENTATIONS_DIR).text, name_of(self));
}

static evf_path staged_sequence(const evf_output *self) {
    return evf_join(self->staging.attempt.text, "sequence");
}

/* The values are hashed, so that neither padding nor the label file's format matters. */
static uint64_t hash_labels_and_grid(const evf_schedule *s) {
    const uint64_t boxes = evf_hash(s->boxes, s->labels.count * sizeof *s->boxes, 0);
    return evf_hash(s->grid.at, s->grid.count * sizeof *s->grid.at, boxes);
}

static evf_status identify(evf_output *self, const evf_config *config, evf_error *err) {
    evf_identity *identity = &self->identity;
    EVF_TRY(evf_identity_init(identity, &evf_reader_source(self->schedule->reader)->file, err));
    size_t used = strlen(identity->source);
    snprintf(identity->source + used, sizeof identity->source - used,
             " labels-and-grid=%016" PRIx64, hash_labels_and_grid(self->schedule));
    evf_describe_parameters(config, &self->schedule->plan.layout, identity->parameters,
                            sizeof identity->parameters);
    used = strlen(identity->parameters);
    if (evf_config_get(config, "rectify"))
        snprintf(identity->parameters + used, sizeof identity->parameters - used,
                 " stages=%016" PRIx64, evf_stages_digest(self->schedule->recipe.stages));
    return EVF_OK;
}

/* Returns true if a file without windows leads to this run's recording, which may have moved. */
static bool leads_to_recording(const evf_output *self) {
    const evf_path tensor = evf_join(name_folder(self, self->out_dir.text).text, self->tensor_file);
    evf_stored_tensors *tensors = NULL;
    const bool leads = evf_stored_tensors_open(tensor.text, &tensors, NULL) == EVF_OK &&
                       tensors->origin &&
                       evf_same_file(tensors->origin->path.text,
                                     evf_reader_source(self->schedule->reader)->file.path);
    evf_stored_tensors_close(tensors);
    return leads;
}

/* Returns EVF_OK if the existing representation is what this run would write. Otherwise the message
 * says why not. */
static evf_status compare_name(evf_output *self, const evf_context *context, bool *omits_windows,
                               evf_error *why) {
    const evf_path folder = name_folder(self, self->out_dir.text);
    const evf_path tensor = evf_join(folder.text, self->tensor_file);
    evf_tensor_reader *reader = NULL;
    evf_tensor_shape shape;
    const evf_status opened = evf_tensor_reader_open(tensor.text, &reader, &shape, why);
    if (opened == EVF_NO_MEMORY)
        return opened;
    if (opened != EVF_OK)
        return evf_fail(why, EVF_CONFLICT, "has no readable %s", self->tensor_file);
    const evf_status status =
        evf_identity_compare(&self->identity, evf_tensor_reader_file(reader), context, why);
    evf_tensor_reader_close(reader);
    EVF_TRY(status);
    if (shape.windows != self->schedule->grid.count ||
        !evf_exists(evf_join(folder.text, EVF_TIMES_FILE).text) ||
        (self->schedule->frames.count &&
         !evf_exists(evf_join(folder.text, EVF_FRAME_WINDOW_FILE).text)))
        return evf_fail(why, EVF_CONFLICT, "is incomplete");
    *omits_windows = shape.omits_windows;
    return EVF_OK;
}

/* Returns the times as they are stored. The caller frees them. */
static evf_status stored_times(const evf_schedule *s, const evf_times *times, evf_npy_array *array,
                               evf_error *err) {
    int64_t *moved = NULL;
    EVF_TRY(evf_allocate(times->count, sizeof *moved, (void **)&moved, err));
    for (size_t i = 0; i < times->count; i++)
        moved[i] = times->at[i] - s->plan.t_offset_us;
    *array = evf_npy_of_int64(moved, times->count);
    return EVF_OK;
}

static evf_status compare_labels(const evf_output *self, evf_error *why) {
    const evf_schedule *s = self->schedule;
    evf_stored_labels stored;
    /* Loading checks the frames against the labels, so equal labels mean equal frames. */
    EVF_TRY(evf_stored_labels_load(self->out_dir.text, &stored, why));
    const evf_status status = evf_arrays_compare(&s->labels, &stored.labels, false, why);
    evf_stored_labels_free(&stored);
    return status;
}

static evf_status inspect(evf_output *self, const evf_context *context, findings *found,
                          evf_error *err) {
    evf_names names;
    EVF_TRY(evf_list_stored_names(self->out_dir.text, &names, err));
    *found = (findings){.has_name = evf_names_contain(&names, name_of(self))};
    const bool has_others = names.count > found->has_name;
    evf_names_free(&names);

    evf_error why = {0};
    const evf_path labels = evf_join(self->out_dir.text, EVF_LABELS_DIR);
    const bool needs_labels = self->schedule->frames.count > 0;
    EVF_TRY(evf_has_entries(labels.text, &found->has_labels, err));
    const bool has_labels = found->has_labels;
    found->labels_differ = needs_labels && has_labels && compare_labels(self, &why) != EVF_OK;
    if (why.status == EVF_NO_MEMORY)
        return evf_fail_memory(err);
    if (found->labels_differ && has_others)
        return evf_fail(
            err, EVF_CONFLICT,
            "%s differs from the new labels (%s), and another "
            "representation depends on it; remove the sequence or choose another target",
            labels.text, why.message);
    if (found->labels_differ && !self->overwrite)
        return evf_fail(err, EVF_CONFLICT,
                        "%s differs from the new labels (%s); --overwrite "
                        "replaces it",
                        labels.text, why.message);
    const bool matches =
        found->has_name && compare_name(self, context, &found->omits_windows, &why) == EVF_OK;
    if (why.status == EVF_NO_MEMORY || why.status == EVF_INTERRUPTED)
        return evf_fail(err, why.status, "%s", why.message);
    if (found->has_name && !matches && !self->overwrite)
        return evf_fail(err, EVF_CONFLICT, "%s %s; --overwrite replaces it",
                        name_folder(self, self->out_dir.text).text, why.message);
    found->is_current = matches && (!needs_labels || (has_labels && !found->labels_differ));
    if (found->omits_windows)
        found->is_current &= self->no_tensors && leads_to_recording(self);
    return EVF_OK;
}

static evf_status save_array(const char *folder, const char *file, const evf_npy_array *array,
                             evf_error *err) {
    return evf_npy_save(evf_join(folder, file).text, array, err);
}

static evf_status save_times(const evf_schedule *s, const evf_times *times, const char *folder,
                             evf_error *err) {
    evf_npy_array array;
    EVF_TRY(stored_times(s, times, &array, err));
    const evf_status status = save_array(folder, EVF_TIMES_FILE, &array, err);
    free(array.data);
    return status;
}

/* This makes no parent folders. If another run has removed this attempt's folder, it must not come
 * back half filled. */
static evf_status make_folder(const char *path, evf_error *err) {
    const int cause = evf_os_make_folder(path, false);
    return cause ? evf_fail_os(err, cause, "%s: cannot create", path) : EVF_OK;
}

static evf_status stage_labels(const evf_output *self, const char *name, evf_error *err) {
    const evf_schedule *s = self->schedule;
    const evf_path folder = evf_join(staged_sequence(self).text, EVF_LABELS_DIR);
    EVF_TRY(make_folder(folder.text, err));
    static const char *const keys[] = {EVF_LABELS_KEY, EVF_FIRST_BOX_KEY};
    const evf_npy_array arrays[] = {s->labels,
                                    evf_npy_of_int64(s->frame_first_box.at, s->frames.count)};
    EVF_TRY(evf_npz_save(evf_join(folder.text, EVF_LABELS_FILE).text, keys, arrays, 2, err));
    EVF_TRY(save_times(s, &s->frames, folder.text, err));
    const evf_npy_array windows = evf_npy_of_int64(s->frame_window.at, s->frames.count);
    return save_array(name, EVF_FRAME_WINDOW_FILE, &windows, err);
}

static evf_status stage(evf_output *self, evf_error *err) {
    const evf_schedule *s = self->schedule;
    self->made_out_dir = !self->in_tree && !evf_exists(self->out_dir.text);
    EVF_TRY(evf_staging_begin(&self->staging, err));
    const evf_path name = name_folder(self, staged_sequence(self).text);
    EVF_TRY(make_folder(staged_sequence(self).text, err));
    EVF_TRY(make_folder(evf_parent_of(name.text).text, err));
    EVF_TRY(make_folder(name.text, err));
    EVF_TRY(save_times(s, &s->grid, name.text, err));
    if (s->frames.count)
        EVF_TRY(stage_labels(self, name.text, err));

    const evf_rvt_layout *layout = &s->plan.layout;
    const evf_type type = s->recipe.shape.type;
    const evf_tensor_shape shape = {s->grid.count,   layout->channels, layout->height,
                                    layout->width,   type == EVF_INT8, evf_number_of_type(type),
                                    self->no_tensors};
    EVF_TRY(evf_tensor_writer_create(evf_join(name.text, self->tensor_file).text, &shape,
                                     &self->writer, err));
    evf_h5_writer *file = evf_tensor_writer_file(self->writer);
    EVF_TRY(evf_h5_writer_set_int(file, "/", EVF_FRAMES_ATTRIBUTE, (int64_t)s->frames.count, err));
    EVF_TRY(evf_h5_writer_set_int(file, "/", EVF_OFFSET_ATTRIBUTE, s->plan.t_offset_us, err));
    return evf_identity_watch(&self->identity, err);
}

static void report_result(const evf_output *self, evf_outcome outcome, evf_report *report) {
    report->outcome = outcome;
    const evf_path tensor = evf_join(name_folder(self, self->out_dir.text).text, self->tensor_file);
    snprintf(report->tensor_path, sizeof report->tensor_path, "%s", tensor.text);
    evf_os_info info;
    if (outcome == EVF_OUTCOME_PLANNED && self->no_tensors)
        report->output_bytes =
            NO_TENSORS_FILE_BYTES + self->schedule->labels.count * self->schedule->labels.item_size;
    else if (outcome == EVF_OUTCOME_PLANNED)
        report->output_bytes = evf_estimate_output_bytes(self->schedule);
    else if (evf_os_stat(tensor.text, &info) == 0)
        report->output_bytes = info.size;
}

static uint64_t result_key(const evf_output *self, const evf_sequence *sequence) {
    const evf_path key = evf_path_of("%s/%s %s %s", sequence->split ? sequence->split : "",
                                     sequence->name ? sequence->name : "",
                                     self->identity.parameters, self->identity.source);
    return evf_hash(key.text, strlen(key.text), self->no_tensors);
}

static evf_status finish_without_labels(const evf_output *self, evf_report *report,
                                        evf_error *err) {
    const evf_path folder = name_folder(self, self->out_dir.text);
    bool exists = false;
    EVF_TRY(evf_has_entries(folder.text, &exists, err));
    if (exists)
        return evf_fail(err, EVF_CONFLICT,
                        "the filters now leave no labels, but %s exists; "
                        "remove the sequence, or choose another target",
                        folder.text);
    report->outcome = EVF_OUTCOME_NO_LABELS;
    return EVF_OK;
}

/* Building the block table here puts it into the cache, so that training can seek in the recording
 * at once. */
static evf_status write_without_windows(evf_output *self, const evf_config *config,
                                        const evf_context *context, evf_report *report,
                                        evf_error *err) {
    const evf_block_table *table = NULL;
    EVF_TRY(evf_reader_table(self->schedule->reader, true, context, &table, err));
    EVF_TRY(evf_origin_write(evf_tensor_writer_file(self->writer), config, self->schedule,
                             name_folder(self, self->out_dir.text).text, err));
    evf_reader_warn_of_findings(self->schedule->reader, context);
    return evf_output_commit(self, context, report, err);
}

/* Fails if the existing representation, which matches this run, has wrong values. */
static evf_status recheck(const evf_output *self, const evf_config *config,
                          const evf_context *context, evf_error *err) {
    const evf_schedule *s = self->schedule;
    if (!evf_needs_recheck(self->identity.stored_revision, evf_reader_source(s->reader), config))
        return EVF_OK;
    const evf_path tensor = evf_join(name_folder(self, self->out_dir.text).text, self->tensor_file);
    evf_windows_options options = EVF_OPTIONS(evf_windows_options);
    options.ends = s->grid.at;
    options.end_count = s->grid.count;
    evf_windows *windows = NULL;
    EVF_TRY(evf_rvt_open_windows(config, s->reader, &options, context, &windows, NULL, err));
    const evf_status status = evf_recheck_windows(tensor.text, windows, context, err);
    evf_windows_close(windows);
    return status;
}

static evf_status prepare(evf_output *self, const evf_config *config, const evf_sequence *sequence,
                          const evf_context *context, evf_report *report, evf_error *err) {
    EVF_TRY(evf_schedule_create(config, sequence, context, &self->schedule, report, err));
    if (self->schedule->grid.count == 0)
        return finish_without_labels(self, report, err);
    const evf_rvt_layout *layout = &self->schedule->plan.layout;
    self->tensor_file =
        layout->width < layout->box_width ? EVF_HALVED_TENSOR_FILE : EVF_TENSOR_FILE;
    EVF_TRY(identify(self, config, err));
    findings found;
    EVF_TRY(inspect(self, context, &found, err));
    const bool skip = found.is_current && !self->overwrite;
    if (skip && !found.omits_windows)
        EVF_TRY(recheck(self, config, context, err));
    if (skip || config->dry_run)
        report_result(self, skip ? EVF_OUTCOME_SKIPPED : EVF_OUTCOME_PLANNED, report);
    if (config->dry_run)
        return EVF_OK;
    EVF_TRY(evf_staging_locate(&self->staging, sequence, result_key(self, sequence), err));
    if (skip) {
        evf_staging_sweep(&self->staging);
        return EVF_OK;
    }
    evf_status status = stage(self, err);
    if (status == EVF_OK && self->no_tensors)
        status = write_without_windows(self, config, context, report, err);
    return status == EVF_OK ? EVF_OK : evf_output_abandon(self, status, report);
}

evf_status evf_output_open(const evf_config *config, const evf_sequence *sequence,
                           const evf_context *context, evf_output **output, evf_report *report,
                           evf_error *err) {
    *output = NULL;
    if (!sequence->out_dir || !sequence->out_dir[0])
        return evf_fail(err, EVF_INVALID, "a sequence needs an output folder");
    EVF_TRY_NEW(evf_output, self, err);
    self->out_dir = evf_path_of("%s", sequence->out_dir);
    self->overwrite = config->overwrite;
    self->no_tensors = config->no_tensors;
    self->in_tree = sequence->target_dir != NULL;
    const evf_status status = prepare(self, config, sequence, context, report, err);
    if (status == EVF_OK && report->outcome == EVF_OUTCOME_NOT_RUN)
        *output = self;
    else
        evf_output_close(self);
    return status;
}

evf_status evf_output_sync_early(evf_output *output, evf_error *err) {
    EVF_TRY(evf_tensor_writer_flush(output->writer, err));
    evf_early_sync_start(&output->early_sync, staged_sequence(output).text);
    return EVF_OK;
}

/* Publishes into a sequence's folder that exists. The labels go first, since the representation
 * needs them. */
static evf_status publish_parts(evf_output *self, evf_error *err) {
    findings found;
    EVF_TRY(inspect(self, NULL, &found, err));
    const evf_path staged = staged_sequence(self);
    const evf_path labels = evf_join(self->out_dir.text, EVF_LABELS_DIR);
    if (self->schedule->frames.count && (found.labels_differ || !found.has_labels)) {
        const evf_status status =
            evf_staging_publish(&self->staging, evf_join(staged.text, EVF_LABELS_DIR).text,
                                labels.text, found.labels_differ, err);
        if (status != EVF_OK && (status != EVF_CONFLICT || compare_labels(self, NULL) != EVF_OK))
            return status;
    }
    const evf_path name = name_folder(self, self->out_dir.text);
    EVF_TRY(evf_make_folders(evf_parent_of(name.text).text, err));
    return evf_staging_publish(&self->staging, name_folder(self, staged.text).text, name.text,
                               self->overwrite || (found.omits_windows && !found.is_current), err);
}

static evf_status publish(evf_output *self, const evf_context *context, evf_error *err) {
    EVF_TRY(evf_identity_store(&self->identity, evf_tensor_writer_file(self->writer),
                               self->no_tensors, context, err));
    evf_tensor_writer *writer = self->writer;
    self->writer = NULL;
    EVF_TRY(evf_tensor_writer_close(writer, err));
    const evf_path staged = staged_sequence(self);
    /* Since an early sync, only the tensor file has changed. */
    const bool was_synced = self->early_sync.is_running;
    const evf_path tensors = evf_join(name_folder(self, staged.text).text, self->tensor_file);
    EVF_TRY(evf_early_sync_wait(&self->early_sync, err));
    EVF_TRY(was_synced ? evf_sync_path(tensors.text, err) : evf_sync_tree(staged.text, err));
    if (self->in_tree) {
        const evf_status status =
            evf_staging_publish(&self->staging, staged.text, self->out_dir.text, false, err);
        if (status != EVF_CONFLICT)
            return status;
    }
    return publish_parts(self, err);
}

evf_status evf_output_abandon(evf_output *output, evf_status cause, evf_report *report) {
    const bool lost_race = cause == EVF_CONFLICT || (output->staging.attempt.text[0] &&
                                                     !evf_exists(output->staging.attempt.text));
    findings found;
    if (!lost_race || inspect(output, NULL, &found, NULL) != EVF_OK || !found.is_current)
        return cause;
    report_result(output, EVF_OUTCOME_SKIPPED, report);
    return EVF_OK;
}

evf_status evf_output_commit(evf_output *output, const evf_context *context, evf_report *report,
                             evf_error *err) {
    const evf_status status = publish(output, context, err);
    if (status != EVF_OK)
        return evf_output_abandon(output, status, report);
    report_result(output, EVF_OUTCOME_WRITTEN, report);
    evf_staging_sweep(&output->staging);
    return EVF_OK;
}

void evf_output_close(evf_output *output) {
    if (!output)
        return;
    evf_early_sync_wait(&output->early_sync, NULL);
    if (output->writer)
        evf_tensor_writer_close(output->writer, NULL);
    evf_staging_end(&output->staging);
    if (output->made_out_dir)
        evf_os_remove_folder(output->out_dir.text);
    evf_identity_release(&output->identity);
    evf_schedule_destroy(output->schedule);
    free(output);
}

/* Finds the sequences of a data set. */
#include <stdlib.h>

#include "core/os/file.h"
#include "core/util.h"
#include "rvt/config.h"
#include "rvt/paths.h"

/* A sequence's strings; "" stands for none. */
enum {
    NAME,
    SPLIT,
    EVENTS,
    LABELS,
    OUT_DIR,
    STRINGS
};

typedef struct {
    const evf_rvt_config *config;
    const char *target;
    const evf_context *context;
    evf_names strings;
    size_t found; /* Before the cut into shards. */
} listing;

static const char *const label_suffixes[] = {"_bbox.npy", "_bbox.csv"};

/* In order of preference. */
static const char *const recording_extensions[] = {".h5",  ".dat.h5", ".hdf5",  ".raw",
                                                   ".dat", ".aedat4", ".aedat", ".npz",
                                                   ".npy", ".bin",    ".txt",   ".csv"};

/* RVT skips these by name, because its filters leave them no labels. */
static const char *const skipped_in_gen1[] = {
    "17-04-06_09-57-37_6344500000_6404500000", "17-04-13_19-17-27_976500000_1036500000",
    "17-04-06_15-14-36_1159500000_1219500000", "17-04-11_15-13-23_122500000_182500000"};

/* The length of the longest suffix that ends `text` and leaves something of it, or 0. */
static size_t suffix_length(const char *text, const char *const *suffixes, size_t count) {
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(suffixes[i]);
        if (strlen(text) > length && strcasecmp(text + strlen(text) - length, suffixes[i]) == 0)
            longest = EVF_MAX(longest, length);
    }
    return longest;
}

static size_t label_suffix(const char *file) {
    return suffix_length(file, label_suffixes, EVF_COUNT_OF(label_suffixes));
}

static size_t recording_extension(const char *file) {
    return suffix_length(file, recording_extensions, EVF_COUNT_OF(recording_extensions));
}

/* SEQ, from SEQ_bbox.npy, SEQ_td.raw or SEQ.raw. */
static evf_path sequence_name(const char *file) {
    if (label_suffix(file))
        return evf_path_of("%.*s", (int)(strlen(file) - label_suffix(file)), file);
    size_t length = strlen(file) - recording_extension(file);
    const char *dot = strrchr(file, '.');
    if (!recording_extension(file) && dot && dot != file)
        length = (size_t)(dot - file);
    if (length > 3 && strncmp(file + length - 3, "_td", 3) == 0)
        length -= 3;
    return evf_path_of("%.*s", (int)length, file);
}

static evf_status add(listing *self, const char *split, const char *name, const char *events,
                      const char *labels, evf_error *err) {
    for (size_t i = 0; i < EVF_COUNT_OF(skipped_in_gen1); i++)
        if (self->config->preset->grid == EVF_GRID_GEN1 && strcmp(name, skipped_in_gen1[i]) == 0)
            return EVF_OK;
    if (self->found++ % self->config->shard_count != self->config->shard_index)
        return EVF_OK;
    const evf_path out_dir = evf_join(evf_join(self->target ? self->target : "", split).text, name);
    const char *const strings[STRINGS] = {name, split, events, labels,
                                          self->target ? out_dir.text : ""};
    for (size_t i = 0; i < STRINGS; i++)
        EVF_TRY(evf_names_append(&self->strings, strings[i], err));
    return EVF_OK;
}

static evf_path find_labels(const char *folder, const char *name) {
    for (size_t i = 0; i < EVF_COUNT_OF(label_suffixes); i++) {
        const evf_path path = evf_join(folder, evf_path_of("%s%s", name, label_suffixes[i]).text);
        if (evf_exists(path.text))
            return path;
    }
    return (evf_path){""};
}

static evf_path find_recording(const listing *self, const char *folder, const evf_names *files,
                               const char *name) {
    evf_path file = evf_path_of("%s_td.dat.h5", name);
    if (self->config->preset->grid == EVF_GRID_GEN1 && evf_names_contain(files, file.text))
        return evf_join(folder, file.text);
    static const char *const infixes[] = {"_td", ""};
    for (size_t infix = 0; infix < EVF_COUNT_OF(infixes); infix++)
        for (size_t i = 0; i < EVF_COUNT_OF(recording_extensions); i++) {
            file = evf_path_of("%s%s%s", name, infixes[infix], recording_extensions[i]);
            if (evf_names_contain(files, file.text))
                return evf_join(folder, file.text);
        }
    /* Formats are told by content, so any other extension will do. */
    for (size_t i = 0; i < files->count; i++)
        if (strncmp(files->at[i], name, strlen(name)) == 0 && !label_suffix(files->at[i]) &&
            strcmp(sequence_name(files->at[i]).text, name) == 0 &&
            !evf_is_folder(evf_join(folder, files->at[i]).text))
            return evf_join(folder, files->at[i]);
    return (evf_path){""};
}

/* Beside labelled sequences, a lone .txt or .csv is more likely a note than a recording. */
static bool names_a_sequence(const char *file, bool any_labels) {
    static const char *const text_extensions[] = {".txt", ".csv"};
    if (file[0] == '.' || label_suffix(file))
        return file[0] != '.';
    return recording_extension(file) &&
           !(any_labels && suffix_length(file, text_extensions, EVF_COUNT_OF(text_extensions)));
}

static evf_status add_files(listing *self, const char *folder, const char *split,
                            const evf_names *files, evf_names *names, evf_error *err) {
    bool any_labels = false;
    for (size_t i = 0; i < files->count; i++)
        any_labels |= label_suffix(files->at[i]) > 0;
    for (size_t i = 0; i < files->count; i++)
        if (names_a_sequence(files->at[i], any_labels))
            EVF_TRY(evf_names_append(names, sequence_name(files->at[i]).text, err));
    evf_names_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->at[i];
        if (i > 0 && strcmp(name, names->at[i - 1]) == 0)
            continue;
        const evf_path labels = find_labels(folder, name);
        const evf_path events = find_recording(self, folder, files, name);
        const bool left_out = !labels.text[0] && evf_follows_rvt(self->config);
        if (!labels.text[0] && (left_out || any_labels))
            evf_warn(self->context, "%s has no %s_bbox.npy or .csv, so it %s", events.text, name,
                     left_out ? "is left out" : "gets a regular grid, which RVT cannot train on");
        if (!left_out)
            EVF_TRY(add(self, split, name, events.text, labels.text, err));
    }
    return EVF_OK;
}

static evf_status add_dsec_folders(listing *self, const char *folder, const char *split,
                                   const evf_names *entries, evf_error *err) {
    for (size_t i = 0; i < entries->count; i++) {
        const evf_path home = evf_join(folder, entries->at[i]);
        const evf_path events = evf_join(home.text, "events/left/events.h5");
        const evf_path labels = evf_join(home.text, "object_detections/left/tracks.npy");
        if (evf_exists(labels.text))
            EVF_TRY(add(self, split, entries->at[i], events.text, labels.text, err));
        else if (evf_exists(events.text))
            evf_warn(self->context, "%s is missing, so its sequence is left out", labels.text);
    }
    return EVF_OK;
}

static evf_status add_split(listing *self, const char *folder, const char *split, evf_error *err) {
    evf_names entries;
    EVF_TRY(evf_list_folder(folder, &entries, err));
    evf_names names = {0};
    const evf_status status = strcmp(self->config->preset->name, "dsec-det") == 0
                                  ? add_dsec_folders(self, folder, split, &entries, err)
                                  : add_files(self, folder, split, &entries, &names, err);
    evf_names_free(&names);
    evf_names_free(&entries);
    return status;
}

/* As RVT's script does: its loader needs the folder even of a split that stays empty. */
static evf_status create_splits(const listing *self, const char *input, evf_error *err) {
    for (const char *const *split = evf_splits; *split; split++)
        if (self->target && !self->config->dry_run && evf_is_folder(evf_join(input, *split).text))
            EVF_TRY(evf_make_folders(evf_join(self->target, *split).text, err));
    return EVF_OK;
}

static evf_path last_part(const char *path) {
    size_t end = strlen(path);
    while (end > 0 && strchr(EVF_OS_SEPARATORS, path[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr(EVF_OS_SEPARATORS, path[start - 1]))
        start--;
    return evf_path_of("%.*s", (int)(end - start), path + start);
}

/* A folder that is called after a split is that split. */
static const char *split_of(const listing *self, const char *folder) {
    for (const char *const *split = evf_splits; *split; split++)
        if (strcmp(last_part(folder).text, *split) == 0)
            return *split;
    return self->config->split;
}

static evf_status add_input(listing *self, const char *input, evf_error *err) {
    evf_os_info info;
    const int cause = evf_os_stat(input, &info);
    if (cause)
        return evf_fail_os(err, cause, "%s", input);
    if (info.kind != EVF_OS_FOLDER) {
        const evf_path folder = evf_parent_of(input);
        const evf_path name = sequence_name(last_part(input).text);
        return add(self, split_of(self, folder.text), name.text, input,
                   find_labels(folder.text, name.text).text, err);
    }
    static const char *const sorted_splits[] = {"test", "train", "val"};
    bool has_splits = false;
    for (size_t i = 0; i < EVF_COUNT_OF(sorted_splits); i++) {
        const evf_path folder = evf_join(input, sorted_splits[i]);
        has_splits |= evf_exists(folder.text);
        EVF_TRY(add_split(self, folder.text, sorted_splits[i], err));
    }
    if (!has_splits)
        EVF_TRY(add_split(self, input, split_of(self, input), err));
    if (self->found > 0)
        return create_splits(self, input, err);
    return evf_fail(err, EVF_INVALID, "%s: holds no sequence; expected train, val or test with %s",
                    input,
                    strcmp(self->config->preset->name, "dsec-det") == 0
                        ? "SEQ/events/left/events.h5 and SEQ/object_detections/left/tracks.npy"
                        : "SEQ_bbox.npy beside SEQ_td.h5 or another recording");
}

static const char *pack_string(char **space, const char *text) {
    if (!text || !text[0])
        return NULL;
    char *copy = memcpy(*space, text, strlen(text) + 1);
    *space += strlen(text) + 1;
    return copy;
}

static evf_status pack(const listing *self, evf_rvt_sequence **sequences, size_t *count,
                       evf_error *err) {
    *count = self->strings.count / STRINGS;
    size_t size = *count * sizeof **sequences + (self->target ? strlen(self->target) + 1 : 0);
    for (size_t i = 0; i < self->strings.count; i++)
        size += strlen(self->strings.at[i]) + 1;
    EVF_TRY(evf_allocate(size, 1, (void **)sequences, err));
    char *space = (char *)(*sequences + *count);
    const char *target = pack_string(&space, self->target);
    for (size_t i = 0; i < *count; i++) {
        const char *strings[STRINGS];
        for (size_t j = 0; j < STRINGS; j++)
            strings[j] = pack_string(&space, self->strings.at[i * STRINGS + j]);
        evf_os_info info;
        const bool sized = strings[EVENTS] && evf_os_stat(strings[EVENTS], &info) == 0;
        (*sequences)[i] = (evf_rvt_sequence){.events_path = strings[EVENTS],
                                             .labels_path = strings[LABELS],
                                             .split = strings[SPLIT],
                                             .name = strings[NAME],
                                             .out_dir = strings[OUT_DIR],
                                             .target_dir = target,
                                             .input_bytes = sized ? info.size : 0};
    }
    return EVF_OK;
}

static evf_status check_target(const char *input, const char *target, evf_error *err) {
    if (target && !target[0])
        return evf_fail(err, EVF_INVALID, "the target's name is empty");
    if (target && evf_same_file(input, target))
        return evf_fail(err, EVF_INVALID,
                        "%s: is the input too, and RVT would take the recordings "
                        "for sequences; choose another target",
                        target);
    return EVF_OK;
}

evf_status evf_rvt_list(const evf_rvt_config *config, const char *input, const char *target,
                        const evf_context *context, evf_rvt_sequence **sequences, size_t *count,
                        evf_error *err) {
    EVF_TRY(check_target(input, target, err));
    listing self = {.config = config, .target = target, .context = context};
    evf_status status = add_input(&self, input, err);
    if (status == EVF_OK)
        status = pack(&self, sequences, count, err);
    evf_names_free(&self.strings);
    return status;
}

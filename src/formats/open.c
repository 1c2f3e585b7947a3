#include "formats/open.h"

#include "core/paths.h"
#include "core/util.h"
#include "formats/bags/folder.h"
#include "formats/detect.h"
#include "formats/joined.h"

bool evf_is_recording_folder(const char *path) {
    return evf_exists(evf_join(path, EVF_BAG_METADATA).text);
}

/* Leaves `files` empty unless the path stands for several. */
static evf_status list_parts(const char *path, evf_names *files, evf_error *err) {
    if (strcmp(evf_base_name(path), EVF_BAG_METADATA) == 0)
        return evf_bag_list_files(evf_parent_of(path).text, files, err);
    if (evf_is_recording_folder(path))
        return evf_bag_list_files(path, files, err);
    return EVF_OK;
}

static evf_status open_file(evf_source *source, const char *path, const evf_context *context,
                            double *confidence, evf_error *err) {
    EVF_TRY(evf_file_open(&source->file, path, err));
    if (evf_bag_is_compressed_whole(path))
        EVF_TRY(evf_bag_unpack_file(&source->file, context, err));
    source->version = evf_file_version_of(&source->file);
    source->takes = EVF_TAKES_STREAM;
    source->divider = source->options.divider;
    EVF_TRY(evf_detect_source(source, confidence, err));
    return source->ops->open(source, context, err);
}

evf_status evf_source_open(evf_source *source, const char *path, const evf_context *context,
                           double *confidence, evf_error *err) {
    evf_names files = {0};
    evf_status status = source->is_part ? EVF_OK : list_parts(path, &files, err);
    if (status == EVF_OK)
        status = files.count > 0 ? evf_join_files(source, path, &files, context, confidence, err)
                                 : open_file(source, path, context, confidence, err);
    evf_names_free(&files);
    return status;
}

void evf_source_close(evf_source *source) {
    if (source->ops && source->ops->close)
        source->ops->close(source);
    evf_file_close(&source->file);
    source->ops = NULL;
}

/* What ROS 2 keeps around a bag's files: the list of them, and the compression of a whole one. */
#ifndef EVF_FORMATS_BAGS_FOLDER_H
#define EVF_FORMATS_BAGS_FOLDER_H

#include "core/file.h"
#include "core/paths.h"

#define EVF_BAG_METADATA "metadata.yaml"

/* Appends the paths of the files that the folder's metadata lists, which are at least one. */
evf_status evf_bag_list_files(const char *folder, evf_names *files, evf_error *err);

/* The same for the metadata's text; `name` is for messages. */
evf_status evf_bag_parse_metadata(const uint8_t *text, size_t size, const char *name,
                                  const char *folder, evf_names *files, evf_error *err);

/* By the name: NAME.db3.zstd or NAME.mcap.zstd. */
bool evf_bag_is_compressed_whole(const char *path);

#endif

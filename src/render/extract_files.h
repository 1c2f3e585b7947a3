/* The files of one side stream. They are synced, and their names are the caller's to stage. */
#ifndef EVF_RENDER_EXTRACT_FILES_H
#define EVF_RENDER_EXTRACT_FILES_H

#include "evflux/side.h"

/* A row for each record. Frames' rows name their pictures as lying in the folder `pictures`. */
evf_status evf_write_side_table(const char *path, evf_side_kind kind, const void *records,
                                size_t count, const char *pictures, const evf_context *context,
                                evf_error *err);

/* Creates the folder. */
evf_status evf_write_frame_pictures(evf_reader *reader, const char *folder, const evf_frame *frames,
                                    size_t count, const evf_context *context, evf_error *err);

#endif

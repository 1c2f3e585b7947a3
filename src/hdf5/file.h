/* Reading an HDF5 file's structure. Any thread. Links to other files are not followed. */
#ifndef EVF_HDF5_FILE_H
#define EVF_HDF5_FILE_H

#include "core/file.h"
#include "hdf5/types.h"

enum {
    EVF_H5_MAX_PATH = 256,
    EVF_H5_MAX_MEMBERS = 16
};

typedef struct evf_h5_file evf_h5_file;

/* A dataset's shape and type. */
typedef struct {
    char path[EVF_H5_MAX_PATH];
    uint64_t identity; /* The same for two paths to one dataset. Only evf_h5_list sets it. */
    unsigned rank;
    uint64_t shape[EVF_H5_MAX_RANK];
    size_t item_size;
    size_t member_count; /* Only numbers count. */
    evf_h5_member members[EVF_H5_MAX_MEMBERS];
} evf_h5_info;

/* Whether the signature is at the start, or behind a user block. */
bool evf_h5_has_signature(const uint8_t *head, size_t size);
/* The same, behind a user block that the first `size` bytes do not get past. */
bool evf_h5_has_far_signature(const evf_file *bytes, size_t size);

/* Borrows `bytes`. */
evf_status evf_h5_open(const evf_file *bytes, evf_h5_file **file, evf_error *err);
/* Its datasets are closed first. */
void evf_h5_close(evf_h5_file *file);

/* The numeric datasets of one or two dimensions at or below the absolute `path`. Groups below it
 * of over 256 members, such as those of frames, are left out. The caller gives the list to free(),
 * also after a failure. */
evf_status evf_h5_list(evf_h5_file *file, const char *path, evf_h5_info **list, size_t *count,
                       evf_error *err);

bool evf_h5_exists(evf_h5_file *file, const char *path);

/* These read the attribute `name` of the object at `path`, or with a NULL name the dataset there.
 * False when it is absent, or of another type or size. */
bool evf_h5_get_ints(evf_h5_file *file, const char *path, const char *name, int64_t *values,
                     size_t count);
bool evf_h5_get_text(evf_h5_file *file, const char *path, const char *name, char *value,
                     size_t size);

/* The three above also say no when memory runs out. Ends a series of calls whose outcome was
 * `status`, and gives EVF_NO_MEMORY in its place if that happened. */
evf_status evf_h5_settle(evf_h5_file *file, evf_status status, evf_error *err);

#endif

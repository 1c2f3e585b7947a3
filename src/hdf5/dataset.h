/* An open dataset, seen as strips of rows.
 *
 * A row is one step along the first axis. Chunks that do not span the other axes cut the rows into
 * strips, in row-major order; a row of a strip always has the chunk's full extent along them. */
#ifndef EVF_HDF5_DATASET_H
#define EVF_HDF5_DATASET_H

#include "hdf5/chunk_index.h"
#include "hdf5/file.h"
#include "hdf5/filters.h"
#include "hdf5/shared_cache.h"

/* Constant once it is open. Storage that is not chunked appears as one chunk. */
typedef struct evf_h5_dataset {
    evf_h5_file *file;
    const evf_file *bytes;
    evf_h5_info info;
    uint64_t chunk_shape[EVF_H5_MAX_RANK];
    uint64_t chunk_count; /* Of a strip. */
    uint64_t strip_count;
    size_t row_size; /* Of a strip. */
    size_t chunk_size;
    uint64_t missing_chunks; /* Never stored, so made of `fill`. */
    evf_h5_filters filters;

    /* For cursors alone. */
    int64_t id;
    bool is_chunked;
    bool has_raw_edges;   /* Chunks that the dataset's edge cuts skip all filters. */
    evf_h5_chunk *chunks; /* NULL when only libhdf5 can find them. */
    uint64_t address;     /* Of contiguous storage, or 0. */
    uint8_t *compact;
    uint8_t *fill; /* One item. */
    evf_shared_cache *cache;
    struct evf_h5_dataset *next_open;
} evf_h5_dataset;

evf_status evf_h5_dataset_open(evf_h5_file *file, const char *path, evf_h5_dataset **dataset,
                               evf_error *err);
void evf_h5_dataset_close(evf_h5_dataset *dataset);

/* For good, in a process that only tries out libhdf5: datasets open without the time that reading
 * their chunk index ourselves would take. */
void evf_h5_skip_own_indexes(void);

/* libhdf5 holds over half a megabyte for each open file. This closes it on `bytes`, unless an open
 * dataset's chunks can be found only through it. Afterwards those datasets can be read and closed,
 * and nothing else of the file. Not while they are in use; other kinds of file are left alone. */
void evf_h5_leave_to_cursors(const evf_file *bytes);

/* Where a strip starts along each axis. */
void evf_h5_strip_origin(const evf_h5_dataset *dataset, uint64_t strip,
                         uint64_t origin[EVF_H5_MAX_RANK]);

/* Reads a stored chunk through libhdf5; its address is given as 0. Messages lack the place. */
evf_status evf_h5_dataset_read_chunk(const evf_h5_dataset *dataset, uint64_t strip, uint64_t index,
                                     evf_buffer *buffer, evf_h5_chunk *chunk, evf_error *err);

#endif

/* A dataset's filter pipeline, undone without libhdf5. */
#ifndef EVF_HDF5_FILTERS_H
#define EVF_HDF5_FILTERS_H

#include "codec/codecs.h"
#include "codec/shuffle.h"

enum {
    EVF_H5_MAX_FILTERS = 8,
    EVF_H5_MAX_CHUNK_BYTES = 0x7F000000
};

/* In the order of writing. Bit i of a chunk's mask says that filter i was skipped. */
typedef struct {
    unsigned count;
    unsigned ids[EVF_H5_MAX_FILTERS];
    size_t shuffled_item_size;
} evf_h5_filters;

/* NULL for a filter that cannot be read. */
const char *evf_h5_filter_name(unsigned id);

/* Fails with the filter's number, and its name from the file, or as commonly known. */
evf_status evf_h5_refuse_filter(unsigned id, const char *stored_name, evf_error *err);

/* How many filters a chunk went through, and the last of them. */
unsigned evf_h5_filters_applied(const evf_h5_filters *filters, uint32_t mask, unsigned *last_id);

/* `chunk` holds the stored bytes on entry. On return it holds `size` bytes, perhaps still
 * shuffled, which lie where they did or in buffers[0]. ECF, which gives columns, is not undone. */
evf_status evf_h5_filters_undo(const evf_h5_filters *filters, uint32_t mask, size_t size,
                               evf_codecs *codecs, evf_buffer buffers[2], evf_shuffled *chunk,
                               evf_error *err);

#endif

/* Chunks of the Blosc filter, through libblosc itself. */
#ifndef EVF_CODEC_BLOSC_CHUNK_H
#define EVF_CODEC_BLOSC_CHUNK_H

#include "evflux/core.h"

/* The room that the chunk of `size` bytes may need. */
size_t evf_blosc_bound(size_t size);

/* zstd at level 1, after a byte shuffle of items of `item_size`. Any thread. */
evf_status evf_blosc_encode(const void *bytes, size_t size, size_t item_size, void *chunk,
                            size_t *chunk_size, evf_error *err);

/* Fails unless libblosc, which h5py's filter calls, decodes the chunk to `size` bytes. Any thread.
 */
evf_status evf_blosc_decode_stock(const void *chunk, size_t chunk_size, void *bytes, size_t size,
                                  evf_error *err);

#endif

/* Decoded pieces that are too large for every thread to decode for itself. */
#ifndef EVF_HDF5_SHARED_CACHE_H
#define EVF_HDF5_SHARED_CACHE_H

#include "codec/shuffle.h"

typedef struct evf_shared_cache evf_shared_cache;
typedef struct evf_shared_piece evf_shared_piece;

/* NULL without memory. */
evf_shared_cache *evf_shared_cache_create(void);
/* Pieces that are still held outlive it. */
void evf_shared_cache_destroy(evf_shared_cache *cache);

/* Pieces of one series, such as a dataset's chunks, or the blocks of one chunk. */
typedef struct {
    uint64_t series;
    uint64_t count;
    size_t piece_size;
    /* The cache takes over block->bytes, which are from evf_allocate, or NULL. */
    evf_status (*decode)(void *user, uint64_t index, evf_shuffled *block, evf_error *err);
    void *user;
} evf_shared_series;

/* A thread that finds another at work on its piece decodes a following one in the meantime. */
evf_status evf_shared_cache_get(evf_shared_cache *cache, const evf_shared_series *series,
                                uint64_t index, evf_shared_piece **piece, evf_shuffled *block,
                                evf_error *err);
void evf_shared_piece_release(evf_shared_piece *piece);

#endif

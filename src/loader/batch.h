/* Batches, and the pool that reuses their memory: a page that is touched for the first time costs
 * many times the work of filling it. Any thread. */
#ifndef EVF_LOADER_BATCH_H
#define EVF_LOADER_BATCH_H

#include "loader/warp.h"

/* It lives until its owner and all its batches have let go of it. */
typedef struct evf_batch_pool evf_batch_pool;

typedef struct evf_pooled_batch evf_pooled_batch;
struct evf_pooled_batch {
    evf_batch arrays; /* First, so that the public batch leads back here. */
    /* (B, L) of each in a sparse batch: what `arrays.cells` shows, and its memory. */
    evf_cells *cells;
    evf_cell_buffer *cell_lists;
    evf_batch_pool *pool;
    evf_pooled_batch *next_idle;
};

/* It keeps at most `most_idle` batches that nobody holds. */
evf_status evf_batch_pool_create(const evf_loader_info *info, bool sparse, size_t most_idle,
                                 evf_batch_pool **pool, evf_error *err);
void evf_batch_pool_let_go(evf_batch_pool *pool);

/* With any contents. For evf_batch_release. */
evf_status evf_batch_pool_take(evf_batch_pool *pool, evf_pooled_batch **batch, evf_error *err);

#endif

/* Where a recording's windows and their bins lie, from the first time that each was made. Knowing
 * that spares decoding its times again, which is a sixth of its cost. Any thread, without a lock.
 */
#ifndef EVF_LOADER_LOCATED_H
#define EVF_LOADER_LOCATED_H

#include "windows/window.h"

enum {
    /* With more, a split of a million windows would spend over 100 MB here. */
    EVF_MOST_LOCATED_BINS = 16
};

typedef struct {
    size_t window_count; /* 0: nothing is kept. */
    uint32_t bins;
    struct evf_located_window *windows;
    uint32_t *bin_ends; /* From each window's first event. */
} evf_located;

/* Starts zeroed. The caller releases it, also after a failure. */
evf_status evf_located_init(evf_located *located, size_t window_count, uint32_t bins,
                            evf_error *err);
void evf_located_release(evf_located *located);

/* `edges` has room for one more than the bins, and becomes the window's. */
bool evf_located_find(const evf_located *located, size_t number, uint64_t *edges,
                      evf_window *window);
void evf_located_keep(evf_located *located, size_t number, const evf_window *window);

#endif

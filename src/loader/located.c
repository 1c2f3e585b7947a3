#include "loader/located.h"

#include <stdlib.h>

#include "core/util.h"

enum {
    UNKNOWN,
    BEING_KEPT,
    KEPT
};

struct evf_located_window {
    uint64_t first;
    int64_t first_t;
    uint32_t span_us;
    atomic_uint state;
};

evf_status evf_located_init(evf_located *located, size_t window_count, uint32_t bins,
                            evf_error *err) {
    if (!(located->windows = calloc(window_count + 1, sizeof *located->windows)) ||
        !(located->bin_ends = calloc(window_count + 1, bins * sizeof *located->bin_ends)))
        return evf_fail_memory(err);
    located->window_count = window_count;
    located->bins = bins;
    return EVF_OK;
}

void evf_located_release(evf_located *located) {
    free(located->windows);
    free(located->bin_ends);
}

bool evf_located_find(const evf_located *located, size_t number, uint64_t *edges,
                      evf_window *window) {
    if (number >= located->window_count || located->windows[number].state != KEPT)
        return false;
    const struct evf_located_window *kept = &located->windows[number];
    edges[0] = kept->first;
    for (uint32_t bin = 0; bin < located->bins; bin++)
        edges[bin + 1] = kept->first + located->bin_ends[number * located->bins + bin];
    *window = (evf_window){kept->first, edges[located->bins], kept->first_t,
                           kept->first_t + kept->span_us, edges};
    return true;
}

void evf_located_keep(evf_located *located, size_t number, const evf_window *window) {
    const uint64_t events = window->stop - window->first;
    const uint64_t span_us = (uint64_t)window->last_t - (uint64_t)window->first_t;
    unsigned unknown = UNKNOWN;
    if (number >= located->window_count || events == 0 || EVF_MAX(events, span_us) > UINT32_MAX ||
        !atomic_compare_exchange_strong(&located->windows[number].state, &unknown, BEING_KEPT))
        return;
    struct evf_located_window *kept = &located->windows[number];
    kept->first = window->first;
    kept->first_t = window->first_t;
    kept->span_us = (uint32_t)span_us;
    for (uint32_t bin = 0; bin < located->bins; bin++)
        located->bin_ends[number * located->bins + bin] =
            (uint32_t)(window->bin_edges[bin + 1] - window->first);
    kept->state = KEPT;
}

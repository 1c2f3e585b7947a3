/* Searching times that never fall. */
#ifndef EVF_CORE_SEARCH_H
#define EVF_CORE_SEARCH_H

#include <stddef.h>
#include <stdint.h>

/* How many are below `limit`. */
static inline size_t evf_count_below(const int64_t *t, size_t count, int64_t limit) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (t[middle] < limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many are at most `limit`. */
static inline size_t evf_count_up_to(const int64_t *t, size_t count, int64_t limit) {
    return limit == INT64_MAX ? count : evf_count_below(t, count, limit + 1);
}

#endif

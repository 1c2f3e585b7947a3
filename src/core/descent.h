/* Finding where times go backwards. */
#pragma once

#include "core/cpu.h"
#include "evflux/core.h"

/* Returns the first i with t[i] < t[i - 1], or `count` if there is none. */
EVF_DECLARE_KERNEL(size_t, evf_find_descent, (const int64_t *t, size_t count));

/* Stores each time less `origin`. Returns whether all those fit, and none is below the one before.
 * It also prefetches as many places after `to`, for the next call. */
EVF_DECLARE_KERNEL(bool, evf_shorten_rising,
                   (const int64_t *t, size_t count, int64_t origin, uint16_t *to));

/* This is that kernel in loops that compilers vectorise, for two of its twins. */
static inline bool evf_shorten_in_loops(const int64_t *restrict t, size_t count, int64_t origin,
                                        uint16_t *restrict to) {
    for (size_t i = 0; i < count; i += 32)
        evf_prefetch_past(to + i, count * sizeof *to);
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits |= (uint64_t)t[i] - (uint64_t)origin;
        to[i] = (uint16_t)((uint64_t)t[i] - (uint64_t)origin);
    }
    uint16_t falls = 0;
    for (size_t i = 1; i < count; i++)
        falls |= to[i] < to[i - 1];
    return bits <= UINT16_MAX && !falls;
}

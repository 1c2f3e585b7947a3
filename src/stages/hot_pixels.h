/* The pixels whose count of events is above a percentile. */
#ifndef EVF_STAGES_HOT_PIXELS_H
#define EVF_STAGES_HOT_PIXELS_H

#include "stages/pixel_map.h"

typedef struct {
    const evf_pixel_map *counts;
    int64_t threshold;
    /* For the grid. Unlike its counts, they fit in a core's cache. The owner calls free(). */
    uint64_t *bits;
} evf_hot_pixels;

evf_status evf_hot_pixels_find(const evf_pixel_map *counts, double percentile, evf_hot_pixels *hot,
                               evf_error *err);

evf_status evf_hot_pixels_above(const evf_pixel_map *counts, int64_t threshold, evf_hot_pixels *hot,
                                evf_error *err);

static inline bool evf_pixel_is_hot(const evf_hot_pixels *hot, uint32_t x, uint32_t y) {
    if (x >= hot->counts->width || y >= hot->counts->height)
        return evf_pixel_value(hot->counts, x, y) > hot->threshold;
    const uint32_t pixel = y * hot->counts->width + x;
    return hot->bits[pixel / 64] >> pixel % 64 & 1;
}

#endif

/* The steps that every representation takes for each event. */
#ifndef EVF_REPRESENT_LOCATE_H
#define EVF_REPRESENT_LOCATE_H

#include "core/cpu.h"
#include "evflux/core.h"

#define EVF_NO_CELL UINT32_MAX

/* One slice. It has fewer than 2^31 cells. */
typedef struct {
    uint32_t width;
    uint32_t height;
    uint32_t channels;
} evf_slice_shape;

static inline size_t evf_slice_cells(const evf_slice_shape *shape) {
    return (size_t)shape->channels * shape->height * shape->width;
}

/* Polarities are clamped to [0, this]. One or two channels take every polarity. */
static inline int32_t evf_highest_polarity(const evf_slice_shape *shape) {
    return shape->channels <= 2 ? (int32_t)shape->channels - 1 : INT8_MAX;
}

/* Writes each event's flat index in a slice, or EVF_NO_CELL. True if all are on the sensor. */
EVF_DECLARE_KERNEL(bool, evf_locate,
                   (const evf_events *events, const evf_slice_shape *shape, uint32_t *cells));

/* Whether no time is below the one before it. */
EVF_DECLARE_KERNEL(bool, evf_in_order, (const int64_t *t, size_t count));

#endif

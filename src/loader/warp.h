/* Augmenting windows: every draw is a map that gives each pixel its source, or none.
 *
 * Flips and zooms map rows and columns apart, so a window of bytes can come in as its non-zero
 * cells alone. The result is made row by row, and written once: densely, or again as cells. */
#ifndef EVF_LOADER_WARP_H
#define EVF_LOADER_WARP_H

#include "loader/boxes.h"

/* Growing arrays, for free(). */
typedef struct {
    uint32_t *indices;
    uint8_t *values;
    size_t count;
    size_t index_capacity;
    size_t value_capacity;
} evf_cell_buffer;

/* Exactly one is set. */
typedef struct {
    uint8_t *dense;
    evf_cell_buffer *cells;
} evf_warp_target;

/* For one thread at a time. */
typedef struct evf_warp evf_warp;

static inline evf_frame_size evf_frame_of(const evf_shape *shape) {
    return (evf_frame_size){(uint32_t)shape->sides[shape->rank - 1],
                            (uint32_t)shape->sides[shape->rank - 2]};
}

evf_status evf_warp_create(const evf_shape *shape, evf_warp **warp, evf_error *err);
void evf_warp_destroy(evf_warp *warp);

/* For the windows that follow. */
evf_status evf_warp_set(evf_warp *warp, const evf_augmentation *draw, evf_error *err);
bool evf_warp_is_identity(const evf_warp *warp);

evf_status evf_warp_window(evf_warp *warp, const void *window, evf_warp_target target,
                           evf_error *err);

/* Where the draw and the type allow, a window may come as cells. It may begin again at any time. */
bool evf_warp_takes_cells(const evf_warp *warp);
/* For a caller who can make a window in either form at one cost. */
bool evf_warp_prefers_whole(const evf_warp *warp, evf_warp_target target);
void evf_warp_begin(evf_warp *warp, evf_warp_target target);
/* An evf_cell_sink. */
evf_status evf_warp_add_cells(void *warp, const uint32_t *indices, const uint8_t *values,
                              size_t count, evf_error *err);
evf_status evf_warp_finish(evf_warp *warp, evf_error *err);

#endif

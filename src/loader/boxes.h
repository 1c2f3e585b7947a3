/* Boxes in a window's pixels, and what augmentations do to them. The arithmetic is float32, step
 * for step as RVT's, because whether a box at the frame's edge is left flat depends on it.
 *
 * Each function works in place, drops the boxes that it leaves flat, and returns the rest's count.
 */
#ifndef EVF_LOADER_BOXES_H
#define EVF_LOADER_BOXES_H

#include "evflux/loader.h"

typedef struct {
    float x;
    float y;
    float w;
    float h;
    int64_t class_id;
    int64_t track_id;
} evf_window_box;

typedef struct {
    uint32_t width;
    uint32_t height;
} evf_frame_size;

/* From the frame that stored boxes refer to, into a window `scale` times its size. */
size_t evf_boxes_fit(evf_window_box *boxes, size_t count, evf_frame_size from, double scale,
                     evf_frame_size window);

/* A draw's flip and rotation; and then its zoom, which may have been drawn from their result. */
size_t evf_boxes_turn(evf_window_box *boxes, size_t count, evf_frame_size window,
                      const evf_augmentation *draw);
size_t evf_boxes_zoom(evf_window_box *boxes, size_t count, evf_frame_size window,
                      const evf_augmentation *draw);

#endif

/* The filters that remember something of each pixel. */
#ifndef EVF_STAGES_PIXEL_PASS_H
#define EVF_STAGES_PIXEL_PASS_H

#include "evflux/filter.h"
#include "stages/pixel_map.h"

/* The unset value of a map of times. */
#define EVF_NEVER INT64_MIN

typedef struct {
    evf_noise_method method; /* EVF_NOISE_NONE counts events, and keeps them all. */
    int64_t period;          /* Rounded so that whole times compare as with the exact period. */
    bool like_tonic;
    bool diagonals; /* Eight neighbours, not four. */
    uint32_t x_max; /* Of the survey, for tonic's Denoise. */
    uint32_t y_max;
    evf_pixel_map map;
} evf_pixel_pass;

/* Takes the events whose `alive` is 1, and sets their `keep`, which is other memory. */
evf_status evf_pixel_pass_run(evf_pixel_pass *pass, const evf_events *events, const uint8_t *alive,
                              uint8_t *keep, const evf_context *context, evf_error *err);

#endif

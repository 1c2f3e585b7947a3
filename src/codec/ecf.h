/* Prophesee's ECF: one chunk of events, as run lengths and packed fields. */
#ifndef EVF_CODEC_ECF_H
#define EVF_CODEC_ECF_H

#include "evflux/core.h"

enum {
    EVF_ECF_MAX_EVENTS = 65535,
    EVF_ECF_MAX_COORDINATE = 2047,
    EVF_ECF_HEADER_BYTES = 12,
    /* The low bits of a chunk's first word. With neither, x comes as masks. */
    EVF_ECF_PACKED_XP = 1,
    EVF_ECF_PACKED_YXP = 2,
    /* The largest short count of each kind of run, which says that a 16-bit count follows. */
    EVF_ECF_LONG_TIME_RUN = 15,
    EVF_ECF_LONG_ROW_RUN = 31,
    EVF_ECF_LONG_POLARITY_RUN = 127,
    /* In place of a step in time: the byte holds four bits of a larger step. */
    EVF_ECF_LONG_STEP = 15,
    EVF_ECF_MASK_BITS = 5
};

/* The events that a chunk claims to hold; 0 when it is too short to say. */
size_t evf_ecf_count(const uint8_t *chunk, size_t size);

/* out->count must be the chunk's. `out` has t, or x, y and p, or all four. */
evf_status evf_ecf_decode(const uint8_t *chunk, size_t size, const evf_events *out, evf_error *err);

/* The room that evf_ecf_encode may need. */
size_t evf_ecf_bound(size_t count);

/* Takes 1 to EVF_ECF_MAX_EVENTS events, with coordinates that fit and times that are not negative
 * and never fall, and returns the size. The bytes are those of Prophesee's encoder, which pads the
 * last group or mask with what its buffers still hold: `leftovers`, and then zeros. */
size_t evf_ecf_encode(const evf_events *events, const evf_events *leftovers, uint8_t *chunk);

#endif

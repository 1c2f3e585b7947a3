/* A map of a row's bytes as vector shuffles. Flips and mild zooms take each 16 bytes of the result
 * from within 32 of the source, so a row costs little more than its copy. */
#ifndef EVF_LOADER_ROW_SHUFFLE_H
#define EVF_LOADER_ROW_SHUFFLE_H

#include "core/cpu.h"
#include "evflux/core.h"

enum {
    EVF_STEP_BYTES = 32
};

/* Makes 32 bytes. Each half of 16 has a source of its own. */
typedef struct {
    /* For each byte, its place in the first 16 of its source or in the second; 0x80 for none. */
    uint8_t picks[2][EVF_STEP_BYTES];
    uint32_t sources[2];
    uint32_t place;
} evf_shuffle_step;

static inline size_t evf_shuffle_step_count(uint32_t width) {
    return (width + EVF_STEP_BYTES - 1) / EVF_STEP_BYTES;
}

/* `sources` has a column, or a negative number for a 0, for each of `width`. False when they lie
 * too far apart, or the row is too short. */
bool evf_plan_row_shuffle(const int32_t *sources, uint32_t width, evf_shuffle_step *steps);

/* Writes `count` rows of `width` bytes. Row i is made from row `rows[i]` of `plane`, or is zeros
 * where that is negative. */
EVF_DECLARE_KERNEL(void, evf_shuffle_rows,
                   (const evf_shuffle_step *steps, uint32_t width, const uint8_t *plane,
                    const int32_t *rows, size_t count, uint8_t *out));

#endif

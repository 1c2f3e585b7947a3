#include "loader/row_shuffle.h"

#include <arm_neon.h>
#include <string.h>

static inline void shuffle_half(const evf_shuffle_step *step, size_t half, const uint8_t *row,
                                uint8_t *out) {
    const uint8_t *source = row + step->sources[half];
    const uint8x16_t first = vqtbl1q_u8(vld1q_u8(source), vld1q_u8(step->picks[0] + 16 * half));
    vst1q_u8(out + 16 * half,
             vqtbx1q_u8(first, vld1q_u8(source + 16), vld1q_u8(step->picks[1] + 16 * half)));
}

void evf_shuffle_rows_neon(const evf_shuffle_step *steps, uint32_t width, const uint8_t *plane,
                           const int32_t *rows, size_t count, uint8_t *out) {
    const evf_shuffle_step *end = steps + evf_shuffle_step_count(width);
    for (size_t y = 0; y < count; y++, out += width) {
        if (rows[y] < 0) {
            memset(out, 0, width);
            continue;
        }
        const uint8_t *row = plane + (size_t)rows[y] * width;
        for (const evf_shuffle_step *step = steps; step < end; step++) {
            uint8_t *place = out + step->place;
            shuffle_half(step, 0, row, place);
            shuffle_half(step, 1, row, place);
        }
    }
}

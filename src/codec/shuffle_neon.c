#include "codec/shuffle.h"

#include "core/lanes_neon.h"

enum {
    LANES = 16,
    ROWS = 8
};

/* Stores the bytes of the rows, interleaved. Each round is a perfect shuffle. */
EVF_NEON_INLINE void store_interleaved(uint8x16_t *rows, uint8_t *out) {
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
        uint8x16_t mixed[ROWS];
        for (size_t i = 0; i < ROWS / 2; i++) {
            mixed[2 * i] = vzip1q_u8(rows[i], rows[i + ROWS / 2]);
            mixed[2 * i + 1] = vzip2q_u8(rows[i], rows[i + ROWS / 2]);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < ROWS; i++)
            rows[i] = mixed[i];
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < ROWS; i++)
        vst1q_u8(out + i * LANES, rows[i]);
}

/* One step of an 8 by 8 bit transposition, made in all 16 byte positions of 8 vectors at once. */
EVF_NEON_INLINE void swap_bits(uint8x16_t *rows, int8_t distance, uint8_t low_bits) {
    const uint8x16_t mask = vdupq_n_u8(low_bits);
    const int8x16_t up = vdupq_n_s8(distance), down = vnegq_s8(up);
#pragma GCC unroll 8
    for (int i = 0; i < ROWS; i++) {
        if (i & distance)
            continue;
        const uint8x16_t first = rows[i], second = rows[i + distance];
        rows[i] = vbslq_u8(mask, first, vshlq_u8(second, up));
        rows[i + distance] = vbslq_u8(mask, vshlq_u8(first, down), second);
    }
}

void evf_join_bits_neon(const uint8_t *planes, size_t stride, size_t item_size, size_t count,
                        uint8_t *out) {
    if (count < EVF_BIT_TILE) {
        evf_join_bits_scalar(planes, stride, item_size, count, out);
        return;
    }
    uint8_t bytes[EVF_BIT_TILE_MAX_ITEM * EVF_BIT_TILE];
    uint8_t *const byte_planes = item_size == 1 ? out : bytes;
    for (size_t j = 0; j < item_size; j++)
        for (size_t at = 0; at < EVF_BIT_TILE / 8; at += LANES) {
            uint8x16_t rows[ROWS];
            for (size_t k = 0; k < ROWS; k++)
                rows[k] = vld1q_u8(planes + (ROWS * j + k) * stride + at);
            swap_bits(rows, 1, 0x55);
            swap_bits(rows, 2, 0x33);
            swap_bits(rows, 4, 0x0F);
            store_interleaved(rows, byte_planes + j * EVF_BIT_TILE + 8 * at);
        }
    if (item_size > 1)
        evf_join_bytes_scalar(bytes, EVF_BIT_TILE, item_size, count, out);
}

#include "core/nonzero.h"

#include "core/lanes_neon.h"
#include "core/util.h"

static inline uint8x16_t weigh(const uint8_t *cells) {
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    const uint8x16_t values = vld1q_u8(cells);
    return vandq_u8(vtstq_u8(values, values), weights);
}

static inline uint64_t nonzero_bits(const uint8_t *cells) {
    const uint8x16_t nibbles = vpaddq_u8(vpaddq_u8(weigh(cells), weigh(cells + 16)),
                                         vpaddq_u8(weigh(cells + 32), weigh(cells + 48)));
    return evf_word_of(vget_low_u8(vpaddq_u8(nibbles, nibbles)));
}

/* Writes four indices at a time, so that a sparse line takes one round whatever it holds. */
static inline uint32_t *list_bits(uint32_t *out, uint64_t bits, uint32_t base) {
    uint32_t *const end = out + __builtin_popcountll(bits);
    do {
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = base + (uint32_t)(bits ? __builtin_ctzll(bits) : 64);
    } while (bits);
    return end;
}

size_t evf_list_nonzero_neon(const uint8_t *cells, size_t count, uint32_t base, uint32_t *indices) {
    enum {
        GROUP = 256
    };
    uint32_t *out = indices;
    size_t i = 0;
    while (i + 64 <= count) {
        /* First gather the 64-cell lines that hold anything, without a branch. */
        uint64_t bits[GROUP];
        uint32_t starts[GROUP];
        size_t lines = 0;
        for (const size_t end = EVF_MIN(count, i + (size_t)64 * GROUP); i + 64 <= end; i += 64) {
            bits[lines] = nonzero_bits(cells + i);
            starts[lines] = base + (uint32_t)i;
            lines += bits[lines] != 0;
        }
        for (size_t line = 0; line < lines; line++)
            out = list_bits(out, bits[line], starts[line]);
    }
    return (size_t)(out - indices) +
           evf_list_nonzero_scalar(cells + i, count - i, base + (uint32_t)i, out);
}

size_t evf_take_lines_neon(uint8_t *cells, const uint32_t *lines, size_t count, uint32_t base,
                           uint32_t *indices, uint8_t *values) {
    uint32_t *out = indices;
    for (size_t i = 0; i < count; i++) {
        const uint32_t first = lines[i] * EVF_LINE_CELLS;
        out = list_bits(out, nonzero_bits(cells + first), base + first);
    }
    return evf_take_listed(cells, indices, (size_t)(out - indices), base, values);
}

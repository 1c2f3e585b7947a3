#include "core/nonzero.h"

#include "core/lanes_avx512.h"
#include "core/util.h"

enum {
    GROUP = 256
};

size_t evf_list_nonzero_avx512(const uint8_t *cells, size_t count, uint32_t base,
                               uint32_t *indices) {
    uint32_t *out = indices;
    size_t i = 0;
    while (i + EVF_LINE_CELLS <= count) {
        /* First gather the lines that hold anything, without a branch. */
        uint64_t bits[GROUP];
        uint32_t starts[GROUP];
        size_t lines = 0;
        for (const size_t end = EVF_MIN(count, i + (size_t)EVF_LINE_CELLS * GROUP);
             i + EVF_LINE_CELLS <= end; i += EVF_LINE_CELLS) {
            const __m512i line = _mm512_loadu_si512(cells + i);
            bits[lines] = _mm512_test_epi8_mask(line, line);
            starts[lines] = base + (uint32_t)i;
            lines += bits[lines] != 0;
        }
        for (size_t line = 0; line < lines; line++)
            out = evf_list_lanes(out, bits[line], starts[line]);
    }
    const __m512i rest = _mm512_maskz_loadu_epi8(evf_first_lanes(count - i), cells + i);
    return (size_t)(evf_list_lanes(out, _mm512_test_epi8_mask(rest, rest), base + (uint32_t)i) -
                    indices);
}

size_t evf_take_lines_avx512(uint8_t *cells, const uint32_t *lines, size_t count, uint32_t base,
                             uint32_t *indices, uint8_t *values) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t first = lines[i] * EVF_LINE_CELLS;
        const __m512i line = _mm512_loadu_si512(cells + first);
        const uint64_t bits = _mm512_test_epi8_mask(line, line);
        _mm512_storeu_si512(cells + first, _mm512_setzero_si512());
        _mm512_storeu_si512(values + found, _mm512_maskz_compress_epi8(bits, line));
        evf_list_lanes(indices + found, bits, base + first);
        found += evf_count_lanes(bits);
    }
    return found;
}

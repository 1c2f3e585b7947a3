#include "core/nonzero.h"

#include <immintrin.h>

#include "core/util.h"

enum {
    LINE = 64,
    GROUP = 256
};

/* Writes sixteen indices whatever `bits` holds, which nearly always is enough. */
static inline uint32_t *list_bits(uint32_t *out, uint64_t bits, uint32_t base) {
    const __m512i places = _mm512_setr_epi64(
        0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110, 0x1F1E1D1C1B1A1918,
        0x2726252423222120, 0x2F2E2D2C2B2A2928, 0x3736353433323130, 0x3F3E3D3C3B3A3938);
    const __m512i first = _mm512_set1_epi32((int)base);
    __m512i chosen = _mm512_maskz_compress_epi8(bits, places);
    uint32_t *const end = out + _mm_popcnt_u64(bits);
    do {
        const __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(chosen));
        _mm512_storeu_si512(out, _mm512_add_epi32(first, wide));
        chosen = _mm512_alignr_epi32(chosen, chosen, 4);
        out += 16;
    } while (out < end);
    return end;
}

size_t evf_list_nonzero_avx512(const uint8_t *cells, size_t count, uint32_t base,
                               uint32_t *indices) {
    uint32_t *out = indices;
    size_t i = 0;
    while (i + LINE <= count) {
        /* First gather the lines that hold anything, without a branch. */
        uint64_t bits[GROUP];
        uint32_t starts[GROUP];
        size_t lines = 0;
        for (const size_t end = EVF_MIN(count, i + (size_t)LINE * GROUP); i + LINE <= end;
             i += LINE) {
            const __m512i line = _mm512_loadu_si512(cells + i);
            bits[lines] = _mm512_test_epi8_mask(line, line);
            starts[lines] = base + (uint32_t)i;
            lines += bits[lines] != 0;
        }
        for (size_t line = 0; line < lines; line++)
            out = list_bits(out, bits[line], starts[line]);
    }
    const __m512i rest = _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, count - i), cells + i);
    return (size_t)(list_bits(out, _mm512_test_epi8_mask(rest, rest), base + (uint32_t)i) -
                    indices);
}

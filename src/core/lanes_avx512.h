/* What the *_avx512.c files share. */
#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

/* Returns a mask of the first `count` lanes, or of all 64 if `count` is larger. */
static inline uint64_t evf_first_lanes(size_t count) {
    return _bzhi_u64(UINT64_MAX, (unsigned)(count < 64 ? count : 64));
}

static inline unsigned evf_count_lanes(uint64_t mask) {
    return (unsigned)_mm_popcnt_u64(mask);
}

/* Returns a vector in which each byte holds its own index. */
static inline __m512i evf_byte_places(void) {
    return _mm512_set_epi64(0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928,
                            0x2726252423222120, 0x1F1E1D1C1B1A1918, 0x1716151413121110,
                            0x0F0E0D0C0B0A0908, 0x0706050403020100);
}

/* Repeats a value in each 16-bit lane. The empty statement hides that it is constant, since GCC 12
 * would otherwise build it anew in each step of a loop. */
static inline __m512i evf_repeat16(int value) {
    __m512i lanes = _mm512_set1_epi16((short)value);
    __asm__("" : "+v"(lanes));
    return lanes;
}

/* Returns the least of the unsigned 16-bit lanes. */
static inline uint16_t evf_least_of16(__m512i lanes) {
    const __m256i half =
        _mm256_min_epu16(_mm512_castsi512_si256(lanes), _mm512_extracti64x4_epi64(lanes, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(
        _mm_min_epu16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1))));
}

/* Returns a vector in which each 16-bit lane holds its own index. */
static inline __m512i evf_places16(void) {
    return _mm512_cvtepu8_epi16(_mm512_castsi512_si256(evf_byte_places()));
}

/* Lists `base` + i for each set bit i, and returns the end of the list. It always writes sixteen
 * numbers at a time, so `out` needs that much slack; one round is nearly always enough. */
static inline uint32_t *evf_list_lanes(uint32_t *out, uint64_t bits, uint32_t base) {
    const __m512i first = _mm512_set1_epi32((int)base);
    __m512i chosen = _mm512_maskz_compress_epi8(bits, evf_byte_places());
    for (uint32_t *const end = out + evf_count_lanes(bits);; out += 16) {
        const __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(chosen));
        _mm512_storeu_si512(out, _mm512_add_epi32(first, wide));
        if (__builtin_expect(out + 16 >= end, 1))
            return end;
        chosen = _mm512_alignr_epi32(chosen, chosen, 4);
    }
}

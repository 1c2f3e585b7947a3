#include "core/descent.h"

#include "core/lanes_avx512.h"

size_t evf_find_descent_avx512(const int64_t *t, size_t count) {
    if (count == 0)
        return 0;
    __m512i before = _mm512_set1_epi64(t[0]);
    size_t i = 0;
    for (; i + 32 < count; i += 32) {
        __mmask8 in_order = 0xFF;
        for (size_t j = i; j < i + 32; j += 8) {
            const __m512i times = _mm512_loadu_si512(t + j);
            in_order = _mm512_mask_cmpge_epi64_mask(in_order, times,
                                                    _mm512_alignr_epi64(times, before, 7));
            before = times;
        }
        if (in_order != 0xFF)
            break;
    }
    i -= i > 0;
    return i + evf_find_descent_scalar(t + i, count - i);
}

bool evf_shorten_rising_avx512(const int64_t *t, size_t count, int64_t origin, uint16_t *to) {
    if (count < 32)
        return evf_shorten_rising_scalar(t, count, origin, to);
    const __m512i start = _mm512_set1_epi64(origin);
    const __m512i lowest_words = _mm512_slli_epi16(evf_places16(), 2);
    __m512i bits = _mm512_setzero_si512(), falls = bits, before = bits;
    for (size_t next = 0; next < count; next += 32) {
        /* The last step may overlap the one before it, which has then compared its first time. */
        const size_t i = next + 32 > count ? count - 32 : next;
        __m512i times[4];
        for (size_t j = 0; j < 4; j++) {
            times[j] = _mm512_sub_epi64(_mm512_loadu_si512(t + i + 8 * j), start);
            bits = _mm512_or_si512(bits, times[j]);
        }
        const __m512i shorts = _mm512_mask_blend_epi64(
            0xF0, _mm512_permutex2var_epi16(times[0], lowest_words, times[1]),
            _mm512_permutex2var_epi16(times[2], lowest_words, times[3]));
        evf_prefetch_past(to + i, count * sizeof *to);
        _mm512_storeu_si512(to + i, shorts);
        before = i < next ? _mm512_setzero_si512() : before;
        const __m512i earlier =
            _mm512_shldi_epi32(shorts, _mm512_alignr_epi32(shorts, before, 15), 16);
        falls = _mm512_or_si512(falls, _mm512_subs_epu16(earlier, shorts));
        before = shorts;
    }
    return !_mm512_test_epi64_mask(falls, falls) &&
           !_mm512_cmpgt_epu64_mask(bits, _mm512_set1_epi64(UINT16_MAX));
}

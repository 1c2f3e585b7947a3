#include "core/descent.h"

#include <immintrin.h>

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

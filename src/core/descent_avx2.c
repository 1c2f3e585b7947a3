#include "core/descent.h"

#include <immintrin.h>

static inline __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

size_t evf_find_descent_avx2(const int64_t *t, size_t count) {
    size_t i = 0;
    for (; i + 17 <= count; i += 16) {
        __m256i falls = _mm256_setzero_si256();
        for (size_t j = i; j < i + 16; j += 4)
            falls = _mm256_or_si256(falls, _mm256_cmpgt_epi64(load(t + j), load(t + j + 1)));
        if (!_mm256_testz_si256(falls, falls))
            break;
    }
    return i + evf_find_descent_scalar(t + i, count - i);
}

bool evf_shorten_rising_avx2(const int64_t *t, size_t count, int64_t origin, uint16_t *to) {
    return evf_shorten_in_loops(t, count, origin, to);
}

#include "core/descent.h"

#include <arm_neon.h>

size_t evf_find_descent_neon(const int64_t *t, size_t count) {
    size_t i = 0;
    for (; i + 17 <= count; i += 16) {
        uint64x2_t falls = vdupq_n_u64(0);
#pragma GCC unroll 8
        for (size_t j = 0; j < 16; j += 2)
            falls = vorrq_u64(falls, vcgtq_s64(vld1q_s64(t + i + j), vld1q_s64(t + i + j + 1)));
        if (vmaxvq_u32(vreinterpretq_u32_u64(falls)))
            break;
    }
    return i + evf_find_descent_scalar(t + i, count - i);
}

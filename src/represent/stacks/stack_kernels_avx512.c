#include "represent/stacks/stack_kernels.h"

#include "core/lanes_avx512.h"
#include "core/util.h"

enum {
    AHEAD = 1024 /* The input is prefetched by so many events. */
};

/* Appends the hits of sixteen events, whose x and y lie side by side in `pairs`. */
static inline uint32_t *add_hits(const evf_hit_rule *rule, __m512i pairs, const int8_t *p,
                                 uint32_t *out) {
    const __m512i shift = _mm512_set1_epi16((int16_t)rule->shift);
    const __mmask16 keep = _mm512_cmpeq_epi32_mask(_mm512_and_si512(pairs, shift), shift);
    const __mmask16 is_on =
        _mm_cmpgt_epi8_mask(_mm_loadu_si128((const void *)p), _mm_setzero_si128());
    const __m512i cells = _mm512_madd_epi16(_mm512_srlv_epi16(pairs, shift),
                                            _mm512_set1_epi32((int)(rule->width << 16 | 1)));
    const __m512i bases = _mm512_mask_blend_epi32(is_on, _mm512_set1_epi32((int)rule->off_base),
                                                  _mm512_set1_epi32((int)rule->on_base));
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(keep, _mm512_add_epi32(cells, bases)));
    return out + evf_count_lanes(keep);
}

size_t evf_find_hits_avx512(const evf_hit_rule *rule, const evf_events *events, uint32_t *hits,
                            size_t *hit_count) {
    const evf_hit_rule own = *rule;
    const evf_events in = *events;
    const __m512i width = _mm512_set1_epi16((int16_t)own.sensor_width);
    const __m512i height = _mm512_set1_epi16((int16_t)own.sensor_height);
    /* In this order of quarters, unpacking gives the first sixteen events, and then the others. */
    const __m512i order = _mm512_set_epi64(7, 3, 6, 2, 5, 1, 4, 0);
    uint32_t *out = hits;
    size_t i = 0;
    for (; i + 32 <= in.count; i += 32) {
        /* Events that were decoded a window ago have left the core's caches. */
        evf_prefetch_past(in.x + i, AHEAD * sizeof *in.x);
        evf_prefetch_past(in.y + i, AHEAD * sizeof *in.y);
        evf_prefetch_past(in.p + i, AHEAD * sizeof *in.p);
        const __m512i x = _mm512_permutexvar_epi64(order, _mm512_loadu_si512(in.x + i));
        const __m512i y = _mm512_permutexvar_epi64(order, _mm512_loadu_si512(in.y + i));
        if (_mm512_mask_cmplt_epu16_mask(_mm512_cmplt_epu16_mask(x, width), y, height) !=
            UINT32_MAX)
            break;
        out = add_hits(&own, _mm512_unpacklo_epi16(x, y), in.p + i, out);
        out = add_hits(&own, _mm512_unpackhi_epi16(x, y), in.p + i + 16, out);
    }
    const evf_events tail = evf_events_view(events, i, in.count - i);
    i += evf_find_hits_scalar(rule, &tail, out, hit_count);
    *hit_count += (size_t)(out - hits);
    return i;
}

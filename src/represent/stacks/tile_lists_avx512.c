#include "represent/stacks/tile_lists.h"

#include "core/lanes_avx512.h"

enum {
    STEP = 32,
    FEWEST_HITS = 192, /* With fewer, starting the passes costs more than they save. */
    NO_TILE = UINT16_MAX
};

size_t evf_list_by_tile_avx512(const uint32_t *hits, size_t count, bool has_signs,
                               evf_tile_list *lists, uint16_t *full) {
    if (count < FEWEST_HITS)
        return evf_list_by_tile_scalar(hits, count, has_signs, lists, full);
    __m512i tiles[EVF_TILE_BATCH / STEP], places[EVF_TILE_BATCH / STEP];
    const __m512i even = _mm512_slli_epi16(evf_places16(), 1);
    const __m512i odd = _mm512_add_epi16(even, _mm512_set1_epi16(1));
    const __m512i none = _mm512_set1_epi16(-1), sign = _mm512_set1_epi16(INT16_MIN);
    __m512i lowest = none;
    size_t steps = 0;
    for (size_t i = 0; i < count; i += STEP, steps++) {
        const uint32_t valid = (uint32_t)evf_first_lanes(count - i);
        const __m512i front = _mm512_maskz_loadu_epi32((__mmask16)valid, hits + i);
        const __m512i back =
            _mm512_maskz_loadu_epi32((__mmask16)(valid >> 16), hits + i + 16 * (valid >> 16 & 1));
        const __m512i low = _mm512_permutex2var_epi16(front, even, back);
        const __m512i high = _mm512_permutex2var_epi16(front, odd, back);
        tiles[steps] =
            _mm512_mask_shldi_epi16(none, valid, _mm512_andnot_si512(sign, high), low, 1);
        places[steps] =
            _mm512_or_si512(_mm512_andnot_si512(sign, low), _mm512_and_si512(sign, high));
        lowest = _mm512_min_epu16(lowest, tiles[steps]);
    }
    size_t full_count = 0;
    for (uint16_t tile = evf_least_of16(lowest); tile != NO_TILE;) {
        const __m512i wanted = _mm512_set1_epi16((short)tile);
        const __m512i after = _mm512_set1_epi16((short)(tile + 1));
        /* The distance to an earlier tile wraps, so it is larger than that to any later one. */
        __m512i distance = _mm512_sub_epi16(none, after);
        uint16_t *end = lists[tile].end;
        for (size_t i = 0; i < steps; i++) {
            const __mmask32 inside = _mm512_cmpeq_epi16_mask(tiles[i], wanted);
            _mm512_storeu_si512(end, _mm512_maskz_compress_epi16(inside, places[i]));
            end += evf_count_lanes(inside);
            distance = _mm512_min_epu16(distance, _mm512_sub_epi16(tiles[i], after));
        }
        lists[tile].end = end;
        for (size_t line = 2; line < 6; line++) /* The next call will write here. */
            evf_prefetch_past(end, 64 * line);
        if (end >= lists[tile].limit)
            full[full_count++] = tile;
        tile = (uint16_t)(tile + 1 + evf_least_of16(distance));
    }
    return full_count;
}

#include "represent/stacks/tile_lists.h"

#include "core/kernel_table.h"

EVF_COUNTER_KERNELS(EVF_DEFINE_ROW)

static inline __attribute__((always_inline)) size_t append(const uint32_t *hits, size_t count,
                                                           uint32_t sign_bit, evf_tile_list *lists,
                                                           uint16_t *full) {
    size_t full_count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint32_t hit = hits[i];
        const size_t tile = (hit & ~sign_bit) / EVF_TILE_CELLS;
        *lists[tile].end++ = (uint16_t)(hit % EVF_TILE_CELLS | (hit & sign_bit) >> 16);
        if (__builtin_expect(lists[tile].end == lists[tile].limit, 0))
            full[full_count++] = (uint16_t)tile;
    }
    return full_count;
}

size_t evf_list_by_tile_scalar(const uint32_t *hits, size_t count, bool has_signs,
                               evf_tile_list *lists, uint16_t *full) {
    return has_signs ? append(hits, count, EVF_HIT_NEGATIVE, lists, full)
                     : append(hits, count, 0, lists, full);
}

#include "stages/pack.h"

#include <string.h>

/* Every item is stored, and overwritten unless it is alive. */
static inline size_t pack_sized(uint8_t *to, const uint8_t *from, const uint8_t *alive,
                                size_t count, size_t size) {
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memmove(to + kept * size, from + i * size, size);
        kept += alive[i];
    }
    return kept;
}

size_t evf_pack_scalar(uint8_t *to, const uint8_t *from, const uint8_t *alive, size_t count,
                       size_t size) {
    if (size == 1)
        return pack_sized(to, from, alive, count, 1);
    return size == 2 ? pack_sized(to, from, alive, count, 2)
                     : pack_sized(to, from, alive, count, 8);
}

/* Closing the gaps that dropped events leave in a column. */
#ifndef EVF_STAGES_PACK_H
#define EVF_STAGES_PACK_H

#include <stddef.h>
#include <stdint.h>

#include "core/cpu.h"

/* Copies the items, of 1, 2 or 8 bytes, whose `alive` is 1 and not 0, and returns their number.
 * `to` has room for all `count`, and is other memory or lies at or before `from`. */
EVF_DECLARE_KERNEL(size_t, evf_pack,
                   (uint8_t * to, const uint8_t *from, const uint8_t *alive, size_t count,
                    size_t size));

#endif

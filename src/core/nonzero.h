/* Finding the few cells of a window that are not zero. */
#ifndef EVF_CORE_NONZERO_H
#define EVF_CORE_NONZERO_H

#include "core/cpu.h"
#include "evflux/core.h"

/* The kernels may write this many indices past the ones that they report. */
enum {
    EVF_NONZERO_SLACK = 64
};

/* Lists `base` + i for each cell i that is not 0, and returns their number. */
EVF_DECLARE_KERNEL(size_t, evf_list_nonzero,
                   (const uint8_t *cells, size_t count, uint32_t base, uint32_t *indices));

#endif

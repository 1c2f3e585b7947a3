#include "core/nonzero.h"

#include "core/util.h"

size_t evf_list_nonzero_scalar(const uint8_t *cells, size_t count, uint32_t base,
                               uint32_t *indices) {
    size_t found = 0;
    for (size_t first = 0; first < count; first += 8) {
        const size_t end = EVF_MIN(first + 8, count);
        if (end - first == 8 && evf_load64(cells + first) == 0)
            continue;
        for (size_t i = first; i < end; i++) {
            indices[found] = base + (uint32_t)i;
            found += cells[i] != 0;
        }
    }
    return found;
}

size_t evf_take_lines_scalar(uint8_t *cells, const uint32_t *lines, size_t count, uint32_t base,
                             uint32_t *indices, uint8_t *values) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t first = lines[i] * EVF_LINE_CELLS;
        found +=
            evf_list_nonzero_scalar(cells + first, EVF_LINE_CELLS, base + first, indices + found);
    }
    return evf_take_listed(cells, indices, found, base, values);
}

#include "core/descent.h"

size_t evf_find_descent_scalar(const int64_t *t, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (t[i] < t[i - 1])
            return i;
    return count;
}

bool evf_shorten_rising_scalar(const int64_t *t, size_t count, int64_t origin, uint16_t *to) {
    return evf_shorten_in_loops(t, count, origin, to);
}

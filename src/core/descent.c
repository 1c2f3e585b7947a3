#include "core/descent.h"

size_t evf_find_descent_scalar(const int64_t *t, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (t[i] < t[i - 1])
            return i;
    return count;
}

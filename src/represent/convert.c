#include "represent/convert.h"

#include "core/util.h"
#include "represent/fields.h"

enum {
    STRIP_CELLS = 1024
};

#define LOAD(name, type)                                                                           \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            values[i] = ((const type *)from)[i];                                                   \
        break

/* A double holds every value of these types. */
static void load(const void *from, evf_type type, size_t count, double *values) {
    switch (type) {
        LOAD(EVF_INT8, int8_t);
        LOAD(EVF_INT16, int16_t);
        LOAD(EVF_INT32, int32_t);
        LOAD(EVF_UINT8, uint8_t);
        LOAD(EVF_UINT16, uint16_t);
        LOAD(EVF_UINT32, uint32_t);
        LOAD(EVF_FLOAT32, float);
        LOAD(EVF_FLOAT64, double);
    default:
        memset(values, 0, count * sizeof *values);
    }
}

static inline double clamp(double value, double low, double high) {
    const double raised = EVF_MAX(value, low);
    return EVF_MIN(raised, high);
}

#define STORE(name, type, value)                                                                   \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            ((type *)to)[i] = (type)(value);                                                       \
        break

static void store(const double *values, size_t count, void *to, evf_type type) {
    switch (type) {
        STORE(EVF_INT8, int8_t, clamp(values[i], INT8_MIN, INT8_MAX));
        STORE(EVF_INT16, int16_t, clamp(values[i], INT16_MIN, INT16_MAX));
        STORE(EVF_INT32, int32_t, clamp(values[i], INT32_MIN, INT32_MAX));
        STORE(EVF_INT64, int64_t, values[i]);
        STORE(EVF_UINT8, uint8_t, clamp(values[i], 0, UINT8_MAX));
        STORE(EVF_UINT16, uint16_t, clamp(values[i], 0, UINT16_MAX));
        STORE(EVF_UINT32, uint32_t, clamp(values[i], 0, UINT32_MAX));
        STORE(EVF_UINT64, uint64_t, clamp(values[i], 0, UINT32_MAX));
        STORE(EVF_FLOAT32, float, values[i]);
        STORE(EVF_FLOAT64, double, values[i]);
    default:
        break;
    }
}

void evf_convert_cells(const void *from, evf_type from_type, size_t count, void *to,
                       evf_type to_type) {
    double values[STRIP_CELLS];
    for (size_t first = 0; first < count; first += STRIP_CELLS) {
        const size_t strip = EVF_MIN(count - first, (size_t)STRIP_CELLS);
        load((const char *)from + first * evf_type_size(from_type), from_type, strip, values);
        store(values, strip, (char *)to + first * evf_type_size(to_type), to_type);
    }
}

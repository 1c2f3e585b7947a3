#include "represent/unpack.h"

#include "core/util.h"

void evf_unpack_scalar(const evf_small_records *records, const evf_events *to) {
    const evf_small_records from = *records;
    const evf_events columns = *to;
    const uint16_t highest = from.signed_coordinates ? INT16_MAX : UINT16_MAX;
    const uint8_t highest_p = from.signed_polarity ? UINT8_MAX : INT8_MAX;
    for (size_t i = 0; i < columns.count; i++) {
        const char *record = from.first + i * from.stride;
        const uint16_t x = evf_load16(record + from.x);
        const uint16_t y = evf_load16(record + from.y);
        const uint8_t p = (uint8_t)record[from.p];
        columns.t[i] = (int64_t)evf_load64(record + from.t);
        columns.x[i] = x > highest ? UINT16_MAX : x;
        columns.y[i] = y > highest ? UINT16_MAX : y;
        columns.p[i] = (int8_t)EVF_MIN(p, highest_p);
    }
}

/* Reads events of any layout as the plain columns that the kernels take. */
#ifndef EVF_REPRESENT_FIELDS_H
#define EVF_REPRESENT_FIELDS_H

#include "core/number.h"
#include "evflux/represent.h"

/* 0 for what is no type. */
size_t evf_type_size(evf_type type);

/* The type as files state it. */
static inline evf_number evf_number_of_type(evf_type type) {
    const char *kind = type >= EVF_FLOAT32 ? "f" : type >= EVF_UINT8 ? "u" : "i";
    return (evf_number){*kind, false, (uint32_t)evf_type_size(type)};
}

evf_status evf_fields_check(const evf_fields *events, evf_error *err);

/* Fills the columns that `to` has with its count of events, from event `first` on. Values that do
 * not fit saturate, but for a negative coordinate, which becomes 65535. */
void evf_fields_copy(const evf_fields *events, size_t first, const evf_events *to);

/* The same events, in their own memory where a field is a plain column, and otherwise copied
 * to `spare`. The result is only for reading. */
evf_events evf_fields_view(const evf_fields *events, size_t first, const evf_events *spare);

/* Whether a view needs no spare column. */
bool evf_fields_are_plain(const evf_fields *events);

int64_t evf_fields_time(const evf_fields *events, size_t index);

/* The first index in [first, end) whose time is not below `time`, or `end`. */
size_t evf_fields_search(const evf_fields *events, size_t first, size_t end, int64_t time);

#endif

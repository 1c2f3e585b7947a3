/* Telling which column of a table is t, x, y or p, by the rules that hold for files. `places` are
 * in that order, and count columns from 0. */
#ifndef EVFLUX_COLUMNS_H
#define EVFLUX_COLUMNS_H

#include "core.h"
#include "read.h"

EVF_BEGIN_DECLS

/* By names, such as "xs", "Polarity" or "event_time_ns". A column that is absent gets the place
 * `count`. `unit` is what the time's name states, or EVF_TIME_AUTO. */
EVF_API evf_status evf_columns_by_name(const char *const *names, size_t count, size_t places[4],
                                       evf_time_unit *unit, evf_error *err);

/* By the first rows, a few thousand at best, of four values each. EVF_INVALID where they leave a
 * choice. */
EVF_API evf_status evf_columns_by_content(const double *rows, size_t row_count, size_t places[4],
                                          evf_error *err);

EVF_END_DECLS

#endif

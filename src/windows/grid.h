/* Where a source's windows lie. */
#ifndef EVF_WINDOWS_GRID_H
#define EVF_WINDOWS_GRID_H

#include "options/config.h"
#include "windows/times.h"
#include "windows/window.h"

typedef enum {
    EVF_EVERY_STRIDE, /* Window i ends at start + lead_us + i * stride_us. */
    EVF_EVERY_COUNT,  /* It starts at the position `first` + i * stride_events. */
    EVF_BETWEEN_EDGES,
    EVF_BEFORE_ENDS
} evf_grid_kind;

typedef struct {
    evf_grid_kind kind;
    bool includes_end; /* RVT's windows hold both their ends. */
    int64_t window_us; /* This or the next, but neither between edges. */
    int64_t window_events;
    int64_t stride_us;
    int64_t stride_events;
    int64_t lead_us;
    bool include_incomplete;
    evf_time_range range; /* Windows hold no events outside it. */

    int64_t start;
    uint64_t first; /* The positions of the range, for windows by count. */
    uint64_t stop;
    evf_times times; /* The edges or the ends. */
    uint64_t count;
} evf_grid;

/* From the configuration alone, with RVT's ends; the caller sets the times or the start. */
evf_grid evf_grid_like_rvt(const evf_config *config, evf_grid_kind kind);

/* Checks the options, and finds given times. `reader` is NULL for events that have no file, and
 * "triggers" are then left to come later if `is_live`. The caller releases it, also on failure. */
evf_status evf_grid_init(evf_grid *grid, const evf_config *config,
                         const evf_windows_options *options, evf_reader *reader, bool is_live,
                         const evf_context *context, evf_error *err);
void evf_grid_release(evf_grid *grid);

/* Sets the start and the count for all of a timeline. */
evf_status evf_grid_fit(evf_grid *grid, evf_timeline *timeline, const evf_context *context,
                        evf_error *err);

/* The windows that hold no time after `t`. Not for windows by count. */
uint64_t evf_grid_count_ended(const evf_grid *grid, int64_t t);

/* The windows of a source that has `events` in the range, the last of them at `last_t`. */
uint64_t evf_grid_count_all(const evf_grid *grid, uint64_t events, int64_t last_t);

/* The most that a window's last time can be after its first, or 0 if nothing bounds it. */
uint64_t evf_grid_longest_span(const evf_grid *grid);

/* A window's duration, or else the time between windows: what a re-timing is measured against. */
static inline int64_t evf_grid_typical_us(const evf_grid *grid) {
    return grid->window_us ? grid->window_us : grid->stride_us;
}

/* A window beyond given times is empty, and later than all events. */
evf_bounds evf_grid_bounds(const evf_grid *grid, uint64_t window);

/* Whether evf_grid_span needs the window's events. */
static inline bool evf_grid_is_by_count(const evf_grid *grid) {
    return grid->window_events > 0;
}

evf_time_range evf_grid_span(const evf_grid *grid, uint64_t window, const evf_window *located);

#endif

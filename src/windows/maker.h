/* One thread's means of taking located windows through a recipe.
 *
 * Events pass in chunks, so no window needs to fit in memory, unless a stage must see it whole. */
#ifndef EVF_WINDOWS_MAKER_H
#define EVF_WINDOWS_MAKER_H

#include "windows/buffer.h"
#include "windows/recipe.h"
#include "windows/window.h"

/* Starts zeroed, but for `siblings`. It keeps its buffers from one recipe to the next; those must
 * agree in all but their sensor and their stages. A failure leaves it ready for another window. */
typedef struct {
    unsigned siblings;     /* Makers that work at once, and share a device's memory. */
    evf_oddities oddities; /* Since the caller last took them; the timeline's come here too. */
    bool times_decoding;   /* Then `decode_ns` sums the time spent in the timeline's views. */
    int64_t decode_ns;

    evf_builder *builder;
    uint32_t events_width; /* That the builder and the fit's map were made for. */
    uint32_t events_height;
    int32_t *fit_map;
    void *unhalved;
    evf_chain_run *run;
    uint64_t run_recipe;
    evf_event_buffer held;
    evf_event_buffer changed; /* The stages' events, once they are sorted or fitted. */
    evf_point *points;
    size_t point_capacity;
} evf_maker;

void evf_maker_release(evf_maker *maker);

typedef struct {
    const evf_recipe *recipe;
    evf_timeline *timeline;
    evf_window window;
    uint64_t epoch; /* With the recipe's seed, these two decide the random draws. */
    uint64_t number;
    uint64_t seen; /* Oddities before this position were counted in an earlier window. */
    const evf_time_range *range; /* As in evf_build_options; or NULL. */
    const evf_context *context;  /* Polled in long windows. */
} evf_making;

/* Writes the window's tensor. */
evf_status evf_make_tensor(evf_maker *maker, const evf_making *making, void *out, evf_error *err);

/* Where evf_recipe_gives_cells: counts the window, and then delivers its non-zero cells. */
evf_status evf_make_counts(evf_maker *maker, const evf_making *making, evf_error *err);
evf_status evf_take_cells(evf_maker *maker, evf_cell_sink sink, void *user, evf_error *err);

/* Appends the window's events, as the stages leave them. */
evf_status evf_make_events(evf_maker *maker, const evf_making *making, evf_event_buffer *to,
                           evf_error *err);

#endif

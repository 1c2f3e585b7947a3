/* A recipe says what becomes of each window of one source: its stages, then its representation. */
#pragma once

#include "options/config.h"
#include "represent/kind.h"
#include "stages/chain.h"
#include "windows/oddities.h"
#include "windows/window.h"

/* Scales events into a frame of this size: x becomes floor(x * numerator / denominator), as does y.
 */
typedef struct {
    uint32_t numerator; /* If this is 0, nothing is scaled. */
    uint32_t denominator;
    uint32_t width;
    uint32_t height;
} evf_fit;

typedef struct {
    const char *name; /* The recording's name, or NULL. */
    uint32_t width;   /* The size of the source's sensor, or 0 if it is not known. */
    uint32_t height;
    /* The configuration's filters and rectification come before `stages`. Either may be NULL. */
    const evf_config *config;
    const evf_stages *stages;
    const evf_filter_options *filter; /* Without a configuration, these may be the filters. */
    /* evf_recipe_resolve_stages sets these two. So many of `stages` came from the filters. */
    size_t filter_count;
    evf_history history;
    /* If this has no name, windows stay events. If it has no size, it takes the size that the
     * events have after the stages. */
    evf_tensor_options tensor;
    evf_stack_rules rules; /* These are for RVT's stacks, but `downsample` works for any kind that
                              has no `fit` and no size of its own. */
    evf_fit fit;
    uint64_t seed;
} evf_recipe_request;

/* After its prescan a recipe is constant, and threads share it. */
typedef struct {
    uint64_t serial;  /* No two recipes of a process have the same number. */
    evf_chain *chain; /* This is NULL if there are no stages. */
    evf_chain_traits traits;
    evf_stages *stages; /* The chain was made from these. It may be NULL. */
    evf_history history;
    evf_tensor_spec spec; /* Its kind is NULL if windows stay events. */
    evf_fit fit;
    /* If the kind cannot downsample, the maker keeps the odd rows and columns in one of two ways:
     * of the events where that gives the same values, and otherwise of the tensor at full size. */
    bool halves_events; /* `spec` then has half of the size in `traits`. */
    bool halves_tensor;
    evf_shape shape; /* The shape of the tensor that is delivered. */
    uint64_t seed;
} evf_recipe;

/* The caller releases the recipe, also after a failure. It borrows only the maps of `rules`. */
evf_status evf_recipe_init(evf_recipe *recipe, const evf_recipe_request *request, evf_error *err);
void evf_recipe_release(evf_recipe *recipe);

/* Puts the request's filters, its rectification and its own stages in the empty list `all`. The
 * request then borrows that list in place of its configuration, also after a failure. */
evf_status evf_recipe_resolve_stages(evf_recipe_request *request, evf_stages *all, evf_error *err);

/* Shows the whole source to the stages that need that, if any do. Call it before the first window.
 */
evf_status evf_recipe_prescan(evf_recipe *recipe, const evf_index *index,
                              const evf_context *context, evf_error *err);

/* Tells whether a window needs only the bins of its events, and not their times. */
static inline bool evf_recipe_needs_only_bins(const evf_recipe *recipe) {
    return !recipe->chain && recipe->spec.kind && recipe->spec.kind->bin_starts;
}

/* Tells whether a window can be delivered as its non-zero bytes. */
static inline bool evf_recipe_gives_cells(const evf_recipe *recipe) {
    const evf_kind *kind = recipe->spec.kind;
    return kind && kind->take_cells && recipe->shape.type == kind->type;
}

/* Returns what warnings about this recipe's windows say besides the counts. */
evf_oddity_origin evf_recipe_oddity_origin(const evf_recipe *recipe, const char *name,
                                           int64_t window_us);

/* Stages: filters, changes of geometry and augmentations that a window's events pass through. */
#ifndef EVFLUX_STAGES_H
#define EVFLUX_STAGES_H

#include "core.h"
#include "filter.h"

EVF_BEGIN_DECLS

/* A list of stages. Those who take one only read it, and need it no longer than the call. */
typedef struct evf_stages evf_stages;

EVF_API evf_status evf_stages_create(evf_stages **stages, evf_error *err);
EVF_API void evf_stages_destroy(evf_stages *stages);

/* Appends the filters that `options` switches on. */
EVF_API evf_status evf_stages_add_filter(evf_stages *stages, const evf_filter_options *options,
                                         evf_error *err);

/* Appends a rectification, from DSEC's rectify_map.h5 or a .npy file of (height, width, 2). */
EVF_API evf_status evf_stages_add_rectify_file(evf_stages *stages, const char *path,
                                               evf_error *err);

/* Appends all of `more`, which may be NULL. */
EVF_API evf_status evf_stages_extend(evf_stages *stages, const evf_stages *more, evf_error *err);

/* Equal for lists that do the same, and the same in later releases; 0 for NULL or no stages. */
EVF_API uint64_t evf_stages_digest(const evf_stages *stages);

EVF_END_DECLS

#endif

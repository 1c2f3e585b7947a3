/* All of a source as one window. */
#ifndef EVF_WINDOWS_WHOLE_H
#define EVF_WINDOWS_WHOLE_H

#include "windows/recipe.h"

/* evf_build_tensor, with any recipe. That, and not `options`, has the stages and the seed. */
evf_status evf_build_whole(const evf_event_source *source, const evf_recipe_request *request,
                           const evf_build_options *options, const evf_context *context, void *out,
                           evf_error *err);

#endif

/* Live windows with a grid and a recipe of the caller's. */
#ifndef EVF_WINDOWS_LIVE_H
#define EVF_WINDOWS_LIVE_H

#include "evflux/rvt.h"
#include "windows/grid.h"
#include "windows/recipe.h"

/* Under RVT's time rule. Takes over the grid's times, even when it fails. `layout` is only kept. */
evf_status evf_live_create_raised(const evf_recipe_request *request, evf_grid *grid,
                                  const evf_rvt_layout *layout, evf_live **live, evf_error *err);

#endif

/* The lists in which hits wait to be counted, one for each tile of a tensor. */
#pragma once

#include "core/cpu.h"
#include "represent/stacks/counter.h"

enum {
    /* The cells in a tile. A waiting hit has 15 bits for its place in the tile, and its sign in the
     * top bit. */
    EVF_TILE_CELLS = 1 << 15,
    EVF_TILE_BATCH = 1024, /* The most hits for one call of evf_list_by_tile. */
    /* A list needs room for this many hits past its limit. */
    EVF_TILE_SLACK = EVF_TILE_BATCH + 32
};

typedef struct {
    uint16_t *end; /* This is where the next hit goes. */
    uint16_t *limit;
} evf_tile_list;

/* Appends each hit to its tile's list. No list may have reached its limit before. Writes the tiles
 * whose lists now have to `full`, in any order, and returns their number. The vector twin takes a
 * pass for each tile that is hit, so it suits only hits that lie in few tiles. */
EVF_DECLARE_KERNEL(size_t, evf_list_by_tile,
                   (const uint32_t *hits, size_t count, bool has_signs, evf_tile_list *lists,
                    uint16_t *full));

/* Hands a block's x, y and p from the thread that decoded it for its times to the thread that needs
 * them a little later. For formats that decode all columns together, this saves reading and
 * decoding the file a second time. Any thread may call these functions. A block that is not in the
 * cache is simply decoded again. */
#pragma once

#include "reader/source.h"

typedef struct evf_pixels {
    struct evf_pixels *next;
    const evf_block *block; /* The block that they were decoded from, or NULL. */
    evf_events events;      /* They have no times, and `count` is the capacity. */
} evf_pixels;

void evf_pixels_free(evf_pixels *pixels);

/* Makes `*pixels`, which may be NULL, large enough for `block`. It keeps its events only if it was
 * large enough before. */
evf_status evf_pixels_fit(evf_pixels **pixels, const evf_block *block, evf_error *err);

typedef struct evf_pixel_cache evf_pixel_cache;

/* When more than `most_events` are waiting, the oldest blocks are dropped. Returns NULL if memory
 * runs out. */
evf_pixel_cache *evf_pixel_cache_create(uint64_t most_events);
void evf_pixel_cache_destroy(evf_pixel_cache *pixel_cache);

/* Takes ownership of `*pixels`, and replaces it with an unused buffer or NULL. */
void evf_pixel_cache_put(evf_pixel_cache *pixel_cache, evf_pixels **pixels);

/* If the block's pixels are waiting, trades `*pixels`, which may be NULL, for them. */
bool evf_pixel_cache_take(evf_pixel_cache *pixel_cache, const evf_block *block,
                          evf_pixels **pixels);

/* A block of events as the cells that they hit, and the loops that count such hits. */
#ifndef EVF_REPRESENT_HITS_H
#define EVF_REPRESENT_HITS_H

#include "represent/locate.h"

enum {
    /* Few hits miss the cache, so it takes this many to have several misses under way at once. */
    EVF_LOOK_AHEAD = 256,
    /* Long beside that, and still in the core's own caches. */
    EVF_HIT_EVENTS = 4096
};

/* Events on the sensor, in order of time. EVF_LOOK_AHEAD more cells can be read, and are valid. */
typedef struct {
    const uint32_t *cells;
    const int64_t *t;
    const int8_t *p;
    size_t count;
} evf_hit_block;

/* Uninitialised memory for one block. */
typedef struct {
    int64_t t[EVF_HIT_EVENTS];
    uint32_t cells[EVF_HIT_EVENTS + EVF_LOOK_AHEAD];
    int8_t p[EVF_HIT_EVENTS];
} evf_hit_room;

/* Takes at most EVF_HIT_EVENTS, and leaves out those off the sensor. The result borrows from
 * `events` and `room`; the events' t and p may be the room's own. */
evf_hit_block evf_hits_of(const evf_events *events, const evf_slice_shape *shape,
                          evf_hit_room *room);

/* The cell of hit `i`. A large slice outgrows the core's own caches, so fetch later ones now. */
static inline void *evf_hit_cell(const uint32_t *cells, size_t i, void *plane, size_t size) {
    __builtin_prefetch((char *)plane + cells[i + EVF_LOOK_AHEAD] * size, 1);
    return (char *)plane + cells[i] * size;
}

/* Fetches the cells of a block's first hits, which evf_hit_cell does not. */
void evf_fetch_first_hits(const evf_hit_block *hits, const void *plane, size_t size);

/* Both saturate. */
void evf_count_int16(evf_hit_block hits, int16_t *counts);
void evf_count_uint32(evf_hit_block hits, uint32_t *counts);

/* Zeroes memory that is about to be hit. */
void evf_clear_in_cache(void *memory, size_t size);

#endif

/* The timeline of a recording under RVT's time rule, which raises each time to the largest so far.
 *
 * It does not hold the times. Each block is raised on its own, so blocks decode in parallel. The
 * index keeps the largest time before each block, and a look-up raises the block's times to that.
 */
#pragma once

#include "codec/codecs.h"
#include "windows/window.h"

/* The times of one block, each raised to the largest before it in the block. */
typedef struct evf_time_block evf_time_block;
struct evf_time_block {
    evf_time_block *next; /* This links the list that the block is in. */
    size_t index;
    size_t count;
    int64_t first_t;
    /* A busy window's blocks would not fit the cache as int64. So a block that spans less than 2^16
     * us is `is_short`, and `times` has 16 bits for each, which count from `first_t`. */
    bool is_short;
    evf_buffer times;
    evf_buffer raised_bits; /* It has a bit for each raised event, if `raised` > 0. */
    uint64_t raised;
    uint64_t largest_raise;
    int64_t t_min;
};

/* Decodes into *block, which is created if it is NULL. The caller frees it, also after a failure.
 */
evf_status evf_time_block_load(evf_time_block **block, evf_timeline *timeline, size_t index,
                               evf_error *err);

/* Frees a whole list. */
void evf_time_blocks_free(evf_time_block *blocks);

/* Opens an index for one pass through a recording whose block table has no times yet. Any timeline
 * of this index can view events and load time blocks. The one that is given to evf_timeline_lead is
 * the leader: it receives those blocks in order, and it alone can locate windows. */
evf_status evf_index_open_unscanned(const evf_reader *reader, const evf_block_table *table,
                                    uint32_t fold_width, evf_index **index, evf_error *err);
void evf_timeline_lead(evf_timeline *timeline);

/* Takes over the next block of the recording, and counts its re-timed events. */
void evf_timeline_append(evf_timeline *leader, evf_time_block *block);

/* Tells whether every event up to the time `last` lies in a block that has been appended. */
bool evf_timeline_covers(const evf_timeline *leader, int64_t last);

/* Hands back the oldest held block if neither the window `next` nor a later one needs it, or if too
 * many blocks are held. Otherwise it returns NULL. */
evf_time_block *evf_timeline_retire(evf_timeline *leader, const evf_bounds *next);

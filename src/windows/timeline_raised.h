/* A recording's times after RVT's repair, searchable without holding them.
 *
 * The repair is a running maximum. Each block is repaired alone, in parallel, and the largest
 * time before it, kept for every block, completes the repair when a time is looked up. */
#ifndef EVF_WINDOWS_TIMELINE_RAISED_H
#define EVF_WINDOWS_TIMELINE_RAISED_H

#include "windows/window.h"

/* The times of one block, repaired within it. */
typedef struct evf_time_block evf_time_block;
struct evf_time_block {
    evf_time_block *next; /* For whichever list holds it. */
    size_t index;
    size_t count;
    size_t capacity;
    int64_t *t;
    uint64_t *raised_bits; /* Valid when `raised` is not 0. */
    uint64_t raised;
    uint64_t largest_raise;
    int64_t t_min;
};

/* Reuses *block, or creates it when NULL. It stays the caller's after a failure. */
evf_status evf_time_block_load(evf_time_block **block, evf_timeline *timeline, size_t index,
                               evf_error *err);

/* Frees a whole list. */
void evf_time_blocks_free(evf_time_block *blocks);

/* A pass through a recording needs no times in its table: it learns them block by block. The
 * timelines of such an index can view events and load time blocks. One of them, the leader, takes
 * those blocks in order, and can then locate windows. */
evf_status evf_index_open_unscanned(const evf_reader *reader, const evf_block_table *table,
                                    uint32_t fold_width, evf_index **index, evf_error *err);
void evf_timeline_lead(evf_timeline *timeline);

/* Takes over the block after the known ones, and counts its re-timed events. */
void evf_timeline_append(evf_timeline *leader, evf_time_block *block);

/* Whether every event up to the time `last` lies in a known block. */
bool evf_timeline_covers(const evf_timeline *leader, int64_t last);

/* Hands back the oldest held block if the window `next`, and so every later one, can do without
 * it, or if too many are held. Otherwise NULL. */
evf_time_block *evf_timeline_retire(evf_timeline *leader, const evf_bounds *next);

#endif

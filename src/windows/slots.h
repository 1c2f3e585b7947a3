/* Which few blocks a timeline keeps decoded. */
#ifndef EVF_WINDOWS_SLOTS_H
#define EVF_WINDOWS_SLOTS_H

#include "evflux/core.h"

enum {
    EVF_MAX_SLOTS = 16
};

/* Starts zeroed, but for `count`. */
typedef struct {
    size_t count;
    size_t held[EVF_MAX_SLOTS]; /* One more than the block's number, or 0. */
    uint64_t kept_at[EVF_MAX_SLOTS];
    uint64_t clock;
} evf_slots;

/* Whether `block` is decoded in *slot. If not, that is the slot to decode it in, which then counts
 * as empty until evf_slots_fill. A block that is only passed through is the first to go, so that a
 * window's inside does not push out its ends, which the next window shares. */
static inline bool evf_slots_find(evf_slots *slots, size_t block, bool keep, size_t *slot) {
    *slot = 0;
    for (size_t i = 0; i < slots->count; i++) {
        if (slots->held[i] == block + 1) {
            if (keep)
                slots->kept_at[i] = ++slots->clock;
            *slot = i;
            return true;
        }
        if (slots->kept_at[i] < slots->kept_at[*slot])
            *slot = i;
    }
    slots->held[*slot] = 0;
    slots->kept_at[*slot] = keep ? ++slots->clock : 0;
    return false;
}

static inline void evf_slots_fill(evf_slots *slots, size_t slot, size_t block) {
    slots->held[slot] = block + 1;
}

#endif

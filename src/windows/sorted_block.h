/* One block of a recording, decoded and sorted by time, without its lost events. */
#ifndef EVF_WINDOWS_SORTED_BLOCK_H
#define EVF_WINDOWS_SORTED_BLOCK_H

#include "windows/buffer.h"
#include "windows/timeline.h"

evf_status evf_sorted_block_load(const evf_index *index, evf_row_cursor *cursor, size_t block,
                                 evf_event_buffer *to, evf_error *err);

#endif

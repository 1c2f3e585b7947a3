/* The source operations that all files of fixed-size words share. */
#pragma once

#include "formats/words/source_parts.h"

/* A format calls this at the end of its `open`. The words reach from `data_offset` to the end of
 * the file. */
evf_status evf_word_source_start(evf_source *source, const evf_word_format *format,
                                 uint64_t data_offset, evf_error *err);

/* Returns how the source's words decode, and gives the offset of the first. */
const evf_word_format *evf_word_source_format(const evf_source *source, uint64_t *start);

/* Checks a file whose format is known only from its extension, after evf_word_source_start. Fails
 * unless its first events go mostly forward in time, as those of any recording do. */
evf_status evf_word_source_check_plausible(const evf_source *source, const char *format_name,
                                           evf_error *err);

evf_status evf_word_source_scan(const evf_source *source, bool want_times,
                                const evf_context *context, evf_block_table *table, evf_error *err);
evf_status evf_word_source_read_block(evf_cursor *cursor, const evf_block *block,
                                      const evf_events *out, evf_error *err);
evf_status evf_word_source_read_part(evf_cursor *cursor, const evf_block *block, size_t first,
                                     evf_events *out, evf_error *err);
evf_status evf_word_source_read_next(evf_cursor *cursor, const evf_context *context,
                                     evf_events *out, size_t room, evf_error *err);
evf_status evf_word_source_read_triggers(const evf_source *source, const evf_block_table *table,
                                         const evf_context *context, evf_trigger **triggers,
                                         size_t *count, evf_error *err);

/* Fills in all of evf_source_ops except `probe` and `open`. */
#define EVF_WORD_SOURCE_OPS                                                                        \
    .close = evf_source_free_state, .free_scratch = free, .scan = evf_word_source_scan,            \
    .read_block = evf_word_source_read_block, .read_part = evf_word_source_read_part,              \
    .read_next = evf_word_source_read_next, .read_triggers = evf_word_source_read_triggers,        \
    .start_reading = evf_start_reading_bytes

/* The reader's internal interface, for layers that work block by block. */
#pragma once

#include "reader/pixel_cache.h"
#include "reader/source.h"

/* Opens `source`, which is zeroed except for its options. `*confidence` says how sure the detection
 * of the format is. */
typedef evf_status evf_source_opener(evf_source *source, const char *path,
                                     const evf_context *context, double *confidence,
                                     evf_error *err);

/* Does the work of evf_reader_open. The caller passes the opener, because this folder knows no
 * formats. Unless `file` is NULL, the source starts with that open file, which the reader takes
 * over also when it fails. */
evf_status evf_reader_create(const char *path, evf_file *file, const evf_open_options *options,
                             evf_source_opener *open, const evf_context *context,
                             evf_reader **reader, evf_error *err);

const evf_source *evf_reader_source(const evf_reader *reader);

/* Returns the block table, which is built when it is first needed. With `want_times`, each block's
 * t_min and t_max are known. The table stays valid until the reader closes, and what was known in
 * it never changes. */
evf_status evf_reader_table(evf_reader *reader, bool want_times, const evf_context *context,
                            const evf_block_table **table, evf_error *err);

/* Writes the index of a reader that has no table yet, if evf_can_have_index allows one. */
evf_status evf_reader_write_index(evf_reader *reader, const evf_context *context, evf_error *err);

/* A table cannot be replaced while others use it. So once a read has contradicted the index, this
 * lends a second reader of the file, which rebuilds the index. Otherwise it returns NULL. */
evf_reader *evf_reader_successor(evf_reader *reader);

/* Gives the time of the first event in file order, or 0 if there is none. */
evf_status evf_reader_first_time(evf_reader *reader, const evf_context *context, int64_t *t,
                                 evf_error *err);

/* Caches the block table on disk even when it has no times, so that only the first visit to a file
 * reads it all. It is for callers that will open the file again. Call it before asking for a
 * table. */
void evf_reader_cache_counts(evf_reader *reader);

/* Gives the reader a pixel cache. That suits one pass whose cursors all have the same `fold_width`,
 * and read each block's times first and its other columns at most `lead` events later. Call it
 * before making the cursors, on a reader that no forked child will use. It does nothing if memory
 * runs out, or if the format would gain nothing. */
void evf_reader_cache_pixels(evf_reader *reader, uint64_t lead);
evf_pixel_cache *evf_reader_pixel_cache(const evf_reader *reader);

/* Row cursors give no warnings themselves. This warns, once, of what their reads have found. */
void evf_reader_warn_of_findings(const evf_reader *reader, const evf_context *context);

/* Lends the x, y and p of one or more events from the start of [first, stop), if they are in the
 * pixel cache. They are valid until the cursor's next call. */
bool evf_row_cursor_lend_pixels(evf_row_cursor *cursor, uint64_t first, uint64_t stop,
                                evf_events *view);

/* Works like evf_row_cursor_read, but gives only as many of the events as is quick, and lowers
 * out->count to that. The events must exist, and there must be at least one. */
evf_status evf_row_cursor_read_some(evf_row_cursor *cursor, uint64_t first_event, evf_events *out,
                                    evf_error *err);

/* Works like evf_row_cursor_open, for a caller that already has the table. */
evf_status evf_row_cursor_create(const evf_reader *reader, const evf_block_table *table,
                                 uint32_t fold_width, evf_row_cursor **cursor, evf_error *err);

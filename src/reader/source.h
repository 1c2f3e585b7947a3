/* What a format provides for reading: a recording as blocks that decode independently. */
#pragma once

#include <stdatomic.h>

#include "core/file.h"
#include "evflux/read.h"
#include "reader/file_version.h"
#include "reader/orientation.h"

enum {
    /* Blocks aim at this many events, whose times still fit in a core's cache. */
    EVF_BLOCK_EVENTS = 1 << 16,
    /* The largest width or height that a file or an option may state. */
    EVF_MAX_STATED_SIDE = 65536,
    /* Both x and y get this value when a stored event's coordinates do not fit 16 unsigned bits.
     * Such an event is called lost, and is dropped and counted later. */
    EVF_LOST_COORDINATE = 0xFFFF
};

/* A block is plain data, because block tables are cached on disk. A change in how any format lists
 * its blocks needs a new TABLE_VERSION in table_store.c. */
typedef struct {
    uint64_t offset; /* Only the format interprets `offset`, `size` and `state`. */
    uint64_t size;
    uint64_t state[4];
    uint64_t first_event;
    uint64_t count; /* May be 0. */
    uint64_t trigger_count;
    /* The smallest and largest time of its events, or INT64_MAX and INT64_MIN if it has none. */
    int64_t t_min;
    int64_t t_max;
    /* In a recording of several files, these give the block's file, and its `first_event` within
     * that file. */
    uint64_t part;
    uint64_t first_in_part;
} evf_block;

typedef struct {
    evf_block *blocks; /* This comes from malloc, and grows with evf_reserve. */
    size_t count;
    size_t capacity;
    uint64_t event_count;
    bool has_times; /* Whether t_min and t_max are known. */
    /* The decoder's state, for a format in which it carries over from one file of a recording to
     * the next. On entry to `scan` it is as the file before left it, or zeroed. */
    uint64_t carried[4];
    int64_t clock_offset; /* What EVF_CLOCK_ROS has added to the times; see clock.h. */
} evf_block_table;

/* The time of a message's first event, and the time in its header. */
typedef struct {
    int64_t t;
    int64_t stamp;
} evf_stamp;

typedef struct {
    evf_stamp *at;
    size_t count;
    size_t capacity;
} evf_stamp_list;

evf_status evf_stamp_list_add(evf_stamp_list *list, evf_stamp stamp, evf_error *err);

typedef struct evf_source_ops evf_source_ops;

/* These options apply to only some files. Giving one for another file causes a warning. */
enum {
    EVF_TAKES_STREAM = 1,
    EVF_TAKES_COLUMNS = 2,
    /* This stands for time_unit and divider. The first events of such a file are also checked for
     * plausibility. */
    EVF_TAKES_UNITS = 4,
    EVF_TAKES_SHIFT = 8,
    EVF_TAKES_CLOCK = 16 /* The source has `read_stamps`. */
};

enum {
    EVF_FOUND_FRACTIONS = 1,
    EVF_FOUND_WRAPPED = 2, /* A slightly negative coordinate was stored in 16 unsigned bits. */
    EVF_FOUND_COARSE_TIMES = 64, /* The times went through floats that are too short for them. */
    EVF_FOUND_TOUCHED = 4
};

/* What the reads of a source have met, and what has been warned of, as EVF_FOUND_ bits. */
typedef struct {
    atomic_uint found;
    atomic_uint told;
} evf_findings;
typedef struct evf_side_ops evf_side_ops;

/* A recording as a format presents it. It does not change once it is open. */
typedef struct {
    const evf_source_ops *ops;
    evf_file file;
    evf_open_options options;
    evf_format format; /* On entry to `open`, this is the format that was detected or stated. */
    uint32_t width;    /* The size that the file states, or 0. */
    uint32_t height;
    /* The size that a guessed layout implies. It is only used for mirroring. */
    uint32_t implied_width;
    uint32_t implied_height;
    char details[256];
    /* No event can be lost, so a read of other columns need not decode x and y to find out. */
    bool coordinates_fit;
    unsigned takes; /* The EVF_TAKES_ bits. On entry to `open`, only EVF_TAKES_STREAM is set. */
    /* This is set if neither the file nor the options state a unit. */
    evf_time_unit guessed_unit;
    /* On entry to `open`, this is the options' divider. It is 0 if neither they nor the file state
     * one. */
    uint32_t divider;
    /* The file is Prophesee's HDF5, or HDF5 with a dataset for each column and no stated unit or
     * divider. Every release has read those alike. */
    bool is_plain_hdf5;
    /* The name of the stream of events, where the file has a choice; otherwise NULL. */
    const char *stream_name;
    /* `is_part` marks one of a recording's several files. With `may_be_blank`, it may lack the
     * events that are asked for: `open` then sets `is_blank` instead of failing, and `scan` lists
     * no blocks. */
    bool is_part;
    bool may_be_blank;
    bool is_blank;
    bool
        is_head; /* The file is only the start of standard input, which an evf_pipe goes on with. */
    bool is_numbered; /* Only the names of its files say that they are one recording. */
    /* Only the reader uses these three. Formats give the events as they are stored. */
    evf_orientation orientation;
    evf_file_version version;
    /* A folder of columns lists the files that it keeps open, so that they are checked too. */
    struct {
        const evf_file *file;
        evf_file_version version;
    } column_files[4];
    evf_findings *findings;
    void *state;
} evf_source;

/* What one thread needs to decode a source. */
typedef struct {
    const evf_source *source;
    void *scratch; /* The format's buffers, which are NULL until their first use. */
    /* When not 0, an event with x above 65,535 and y >= 0 moves down whole rows of this width,
     * which keeps x + width * y and leaves x >= width. Otherwise it is lost. */
    uint32_t fold_width;
    uint64_t lost; /* Formats count here the events to which they give EVF_LOST_COORDINATE. */
    /* While `is_sampling` is set, a format that stores polarities as numbers records the signs that
     * it meets in `polarities`: bit 0 for negative, bit 1 for zero and bit 2 for positive. */
    bool is_sampling;
    unsigned polarities;
} evf_cursor;

/* Gives a cursor `size` zeroed bytes of scratch, unless it has some. */
evf_status evf_cursor_make_scratch(evf_cursor *cursor, size_t size, evf_error *err);

enum {
    EVF_ALL_THREE_POLARITIES = 7
};

/* A format's operations for reading. Their errors name the file. `out` has NULL for the columns
 * that are not wanted, and exactly out->count places in the others: nothing beyond them may be
 * written. Times are the file's own. Formats with addressable rows have `read_rows`; the others
 * have `read_block`. */
struct evf_source_ops {
    /* Optional. Returns the format that the file's first bytes (up to 64 KiB) show, or
     * EVF_FORMAT_AUTO. */
    evf_format (*probe)(const uint8_t *head, size_t size);
    /* `close` is called even if this fails. */
    evf_status (*open)(evf_source *source, const evf_context *context, evf_error *err);
    void (*close)(evf_source *source);
    void (*free_scratch)(void *scratch);

    /* Lists the blocks, without `first_event` and `event_count`, which the caller sums up. Sets
     * `has_times` if it has found their times. It should spend no effort on them unless
     * `want_times` is set. Warns of a cut-off end, and of events that it leaves out. */
    evf_status (*scan)(const evf_source *source, bool want_times, const evf_context *context,
                       evf_block_table *table, evf_error *err);
    evf_status (*read_rows)(evf_cursor *cursor, uint64_t first_event, const evf_events *out,
                            evf_error *err);
    evf_status (*read_block)(evf_cursor *cursor, const evf_block *block, const evf_events *out,
                             evf_error *err);
    /* Whether `read_block` accepts a count below the block's, and then gives its first events. */
    bool reads_block_starts;
    /* Optional. Reads some of a block's events, from its event `first` on. It is quick when it goes
     * on where this cursor's last call ended, so a caller can keep the events in its cache. Unless
     * they reach the block's end, it may lower out->count a little, but not to 0. */
    evf_status (*read_part)(evf_cursor *cursor, const evf_block *block, size_t first,
                            evf_events *out, evf_error *err);

    /* Optional. Asks the system for the bytes of the blocks from `first` to `last`, and returns at
     * once. A format that has this needs no other descriptor than that of `file`. */
    void (*start_reading)(const evf_source *source, const evf_block *first, const evf_block *last);
    /* Optional. Frees what is not needed for reading events, while nothing is being read. Returns
     * false if a library still uses the file's descriptor. */
    bool (*shrink)(const evf_source *source);

    /* Optional. Reads the file in one pass on one thread, without a scan. It goes on where this
     * cursor's last call ended, fills all `room` places unless the file ends, and sets
     * out->count. */
    evf_status (*read_next)(evf_cursor *cursor, const evf_context *context, evf_events *out,
                            size_t room, evf_error *err);
    /* Optional. Returns all triggers in file order, in memory from malloc. */
    evf_status (*read_triggers)(const evf_source *source, const evf_block_table *table,
                                const evf_context *context, evf_trigger **triggers, size_t *count,
                                evf_error *err);
    /* For sources with EVF_TAKES_CLOCK. Appends the stamps of a block's messages, with `times` as
     * working space. The times of such a block count from its state[0]. */
    evf_status (*read_stamps)(evf_cursor *cursor, const evf_block *block, const evf_events *times,
                              evf_stamp_list *stamps, evf_error *err);
    /* Optional. Reads frames, IMU samples and whatever else the file holds; see side.h. */
    const evf_side_ops *side;
};

/* This is `start_reading` for formats whose blocks' `offset` and `size` count the file's bytes. */
void evf_start_reading_bytes(const evf_source *source, const evf_block *first,
                             const evf_block *last);

/* Also accepts a source that failed to open. */
void evf_source_close(evf_source *source);

/* RVT's preprocessing: from recordings and boxes to the tree that RVT trains on, or to the same
 * windows on demand. evflux/tree.h reads such trees. */
#ifndef EVFLUX_RVT_H
#define EVFLUX_RVT_H

#include "core.h"
#include "options.h"
#include "read.h"
#include "stack.h"
#include "windows.h"

EVF_BEGIN_DECLS

/* ---- Configuration ---- */

/* evf_config and its functions, under their first names. */
typedef struct evf_rvt_config evf_rvt_config;

EVF_API evf_status evf_rvt_config_create(evf_rvt_config **config, evf_error *err);
EVF_API void evf_rvt_config_destroy(evf_rvt_config *config);
EVF_API evf_status evf_rvt_config_set(evf_rvt_config *config, const char *name, const char *value,
                                      evf_error *err);
EVF_API evf_open_options evf_rvt_config_open_options(const evf_rvt_config *config);

/* Takes the three files of RVT's script. */
EVF_API evf_status evf_rvt_config_load_yaml(evf_rvt_config *config, const char *representation,
                                            const char *extraction, const char *filter,
                                            evf_error *err);

/* Whether the options agree with each other. */
EVF_API evf_status evf_rvt_config_check(const evf_rvt_config *config, evf_error *err);

/* The type of a window's cells. */
EVF_API evf_type evf_rvt_config_type(const evf_rvt_config *config);

/* What a configuration means for one sensor. */
typedef struct {
    char name[96];       /* The representation's folder. */
    evf_stack_kind kind; /* With `overflow`, `low`, `high` and `spill`: for RVT's two stacks. */
    uint32_t bins;
    uint32_t channels; /* A window is (channels, height, width) cells of evf_rvt_config_type. */
    uint32_t height;
    uint32_t width;
    uint32_t sensor_height;
    uint32_t sensor_width;
    uint32_t box_height; /* The frame that stored boxes refer to. */
    uint32_t box_width;
    int64_t window_us; /* One of these two is 0. */
    int64_t window_events;
    int64_t stride_us; /* Of grids that RVT's rules do not fix. */
    evf_overflow overflow;
    int32_t low; /* Cells are clipped to [low, high]. */
    int32_t high;
    bool spill;      /* Off-sensor events count at their flat index, if it is in the tensor. */
    bool downsample; /* Keep the cells with odd x and odd y. */
    /* When not 0, x and y become floor(x * fit_numerator / fit_denominator). */
    uint32_t fit_numerator;
    uint32_t fit_denominator;
} evf_rvt_layout;

typedef evf_oddities evf_rvt_oddities;

/* ---- Sequences and their plans ---- */

typedef struct {
    const char *events_path; /* NULL fails the sequence: labels without a recording. */
    const char *labels_path; /* .npy or CSV; or NULL. */
    const char *split;       /* "train", "val" or "test"; NULL: the configuration's. */
    const char *name;        /* For messages; or NULL. */
    const char *out_dir;     /* The sequence's own folder. */
    /* The tree's root, when out_dir is TARGET/SPLIT/SEQ: work is staged there, and the sequence
     * appears in one step. With NULL, work is staged inside out_dir. */
    const char *target_dir;
    const int64_t *grid; /* Window ends on the recording's clock, never falling; or NULL. */
    size_t grid_size;
    uint64_t input_bytes; /* Orders the work. */
} evf_rvt_sequence;

/* Finds a data set's sequences, sorted by split and name, and cut by `shard`. `input` holds
 * train, val and test; or is one split folder; or is one recording. `target` may be NULL; but for a
 * dry run, it gets the input's split folders. The list and its strings are one allocation, for
 * evf_free. */
EVF_API evf_status evf_rvt_list(const evf_rvt_config *config, const char *input, const char *target,
                                const evf_context *context, evf_rvt_sequence **sequences,
                                size_t *count, evf_error *err);

/* evf_times_load, under its first name. */
EVF_API evf_status evf_rvt_load_grid(const char *path, int64_t **grid, size_t *size,
                                     evf_error *err);

typedef struct {
    int64_t t;
    float x; /* The top left corner. */
    float y;
    float w;
    float h;
    float class_confidence;
    uint32_t class_id;
    uint64_t track_id;
} evf_box;

/* Reads a .npy or CSV label file, sorted by time, unfiltered. For evf_free. */
EVF_API evf_status evf_boxes_load(const char *path, const evf_context *context, evf_box **boxes,
                                  size_t *count, evf_error *err);

/* What preprocessing will store for a sequence. Times are on the recording's clock. */
typedef struct {
    evf_rvt_layout layout;
    const int64_t *grid;
    size_t window_count; /* 0 when the filters leave no labels. */
    const evf_box *boxes;
    size_t box_count;
    const int64_t *frame_first_box;
    const int64_t *frame_window;
    size_t frame_count;
    int64_t t_offset_us; /* Subtracted from stored times. */
} evf_rvt_plan;

/* Needs no out_dir. */
EVF_API evf_status evf_rvt_plan_create(const evf_rvt_config *config,
                                       const evf_rvt_sequence *sequence, const evf_context *context,
                                       evf_rvt_plan **plan, evf_error *err);
EVF_API void evf_rvt_plan_destroy(evf_rvt_plan *plan);

/* ---- Preprocessing ---- */

typedef enum {
    EVF_RVT_NOT_RUN = 0, /* The run was interrupted first. */
    EVF_RVT_WRITTEN,
    EVF_RVT_SKIPPED,   /* Finished output that matches was there. */
    EVF_RVT_NO_LABELS, /* The filters left none, so there is no output. */
    EVF_RVT_PLANNED,   /* A dry run. */
    EVF_RVT_FAILED
} evf_rvt_outcome;

/* "not_run", "written", "skipped", "no_labels", "planned" or "failed". */
EVF_API const char *evf_rvt_outcome_name(evf_rvt_outcome outcome);

typedef enum {
    EVF_RVT_PREPARE, /* Labels, grid, opening files. */
    EVF_RVT_TIMES,   /* Decoding and repairing times. */
    EVF_RVT_PLAN,    /* Finding windows and bins; serial within a sequence. */
    EVF_RVT_DECODE,  /* Decoding x, y and p. */
    EVF_RVT_COUNT,
    EVF_RVT_ENCODE,
    EVF_RVT_WRITE,  /* Serial within a process. */
    EVF_RVT_FINISH, /* Syncing and renaming. */
    EVF_RVT_STAGES
} evf_rvt_stage;

typedef struct {
    evf_rvt_outcome outcome;
    evf_error error;        /* When it failed. */
    char tensor_path[4096]; /* The HDF5 file, unless there is no output. */
    uint64_t windows;
    uint64_t events;
    uint64_t output_bytes; /* An estimate in a dry run. */
    uint64_t labels_kept;
    uint64_t labels_filtered; /* By class or size. */
    uint64_t labels_off_grid; /* At times that end no window. */
    evf_rvt_oddities oddities;
    double stage_seconds[EVF_RVT_STAGES]; /* Summed over threads. */
} evf_rvt_report;

typedef struct {
    double fraction; /* Of the input that this run has to process. */
    uint64_t events;
    uint64_t windows;
    size_t sequences_done;
} evf_rvt_progress;

/* Both are optional, and are called on the calling thread only. */
typedef struct {
    void (*progress)(void *user, const evf_rvt_progress *progress); /* A few times a second. */
    void (*finished)(void *user, size_t index, const evf_rvt_report *report);
    void *user;
} evf_rvt_observer;

/* Processes the sequences, largest first, on one team of threads, and fills a report for each.
 * A sequence that fails does not stop the others and is no failure of the call; a bad
 * configuration, an unusable back end and an interruption are. */
EVF_API evf_status evf_rvt_run(const evf_rvt_config *config, const evf_rvt_sequence *sequences,
                               size_t count, const evf_rvt_observer *observer,
                               const evf_context *context, evf_rvt_report *reports, evf_error *err);

/* One sequence's output, with windows that the caller computes. For one thread at a time. */
typedef struct evf_rvt_draft evf_rvt_draft;

/* When there is nothing to compute, `draft` becomes NULL and the report says why. */
EVF_API evf_status evf_rvt_draft_open(const evf_rvt_config *config,
                                      const evf_rvt_sequence *sequence, const evf_context *context,
                                      evf_rvt_draft **draft, evf_rvt_report *report,
                                      evf_error *err);
EVF_API const evf_rvt_plan *evf_rvt_draft_plan(const evf_rvt_draft *draft);
/* Appends the next window. */
EVF_API evf_status evf_rvt_draft_append(evf_rvt_draft *draft, const void *window, evf_error *err);
/* Publishes the sequence, which must have all its windows, and completes the report. */
EVF_API evf_status evf_rvt_draft_commit(evf_rvt_draft *draft, evf_rvt_report *report,
                                        evf_error *err);
/* Without a commit, nothing is left behind. */
EVF_API void evf_rvt_draft_close(evf_rvt_draft *draft);

/* Writes a small labelled gen4 data set of a generated moving scene under `directory`. */
EVF_API evf_status evf_rvt_write_demo(const char *directory, const evf_context *context,
                                      evf_error *err);

/* ---- Windows without preprocessing ---- */

/* Opens the windows that end at the options' `ends`, in any order, under RVT's time rule: times are
 * raised to their running maximum, and a window holds both its ends. `layout` may be NULL, and
 * knows nothing of the options' stages. */
EVF_API evf_status evf_rvt_open_windows(const evf_rvt_config *config, evf_reader *reader,
                                        const evf_windows_options *options,
                                        const evf_context *context, evf_windows **windows,
                                        evf_rvt_layout *layout, evf_error *err);

/* The same with the ends given at each read. Random access in memory that does not grow with the
 * file, but for its block table. For one thread at a time. It borrows the reader, and builds its
 * block table on the first read. */
typedef struct evf_rvt_windows evf_rvt_windows;

EVF_API evf_status evf_rvt_windows_open(const evf_rvt_config *config, evf_reader *reader,
                                        evf_rvt_windows **windows, evf_error *err);
EVF_API void evf_rvt_windows_close(evf_rvt_windows *windows);
EVF_API const evf_rvt_layout *evf_rvt_windows_layout(const evf_rvt_windows *windows);

/* Writes the windows that end at `ends`, in any order, one after another in `out`. */
EVF_API evf_status evf_rvt_windows_read(evf_rvt_windows *windows, const int64_t *ends, size_t count,
                                        const evf_context *context, void *out, evf_error *err);

/* An evf_live under RVT's time rule. The functions of evflux/windows.h take it too, and warn. */
typedef struct evf_rvt_live evf_rvt_live;

typedef struct {
    size_t struct_size;
    /* Windows end at start + k * stride for k >= 1. NULL: the first time that is seen. */
    const int64_t *start_us;
    const int64_t *grid; /* Or at these times, never falling. Copied. */
    size_t grid_size;
} evf_rvt_live_options;

/* A custom data set needs its width and height in the configuration. */
EVF_API evf_status evf_rvt_live_create(const evf_rvt_config *config,
                                       const evf_rvt_live_options *options, evf_rvt_live **live,
                                       evf_error *err);
EVF_API void evf_rvt_live_destroy(evf_rvt_live *live);
EVF_API const evf_rvt_layout *evf_rvt_live_layout(const evf_rvt_live *live);
EVF_API evf_rvt_oddities evf_rvt_live_oddities(const evf_rvt_live *live);

/* A window closes when a later event is pushed, */
EVF_API evf_status evf_rvt_live_push(evf_rvt_live *live, const evf_events *events, evf_error *err);
/* also as bytes of a Prophesee stream, in the configuration's input-format or with a header; */
EVF_API evf_status evf_rvt_live_push_bytes(evf_rvt_live *live, const void *bytes, size_t size,
                                           evf_error *err);
/* when the caller says that all events up to and including `t_us` have been pushed; */
EVF_API evf_status evf_rvt_live_advance(evf_rvt_live *live, int64_t t_us, evf_error *err);
/* or on a flush, which closes the rest of a given grid, or else the windows up to the first that
 * ends at or after the last event. */
EVF_API evf_status evf_rvt_live_flush(evf_rvt_live *live, evf_error *err);

/* The closed windows that wait to be taken. Their events stay in memory until then. */
EVF_API uint64_t evf_rvt_live_ready(const evf_rvt_live *live);
/* Writes the oldest of them to `out`. */
EVF_API evf_status evf_rvt_live_take(evf_rvt_live *live, int64_t *end_us, void *out,
                                     evf_error *err);

EVF_END_DECLS

#endif

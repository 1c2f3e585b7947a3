/* The interface of a kind of stage. table.inc lists all kinds.
 *
 * A kind declares its parameters, which list.c checks, and has exactly one of three functions:
 * `axes` if it maps x and y separately, `mask` if it keeps or drops each event independently of the
 * others, and otherwise `apply`. */
#pragma once

#include <stdatomic.h>

#include "core/random.h"
#include "evflux/stages.h"
#include "stages/affine.h"
#include "stages/axis_map.h"
#include "stages/hot_pixels.h"
#include "stages/pixel_pass.h"

enum {
    EVF_STAGE_MAX_PARAMETERS = 6,
    EVF_STAGE_MAX_SIDE = 65536
};

typedef enum {
    EVF_TAKES_ONE,
    EVF_TAKES_PAIR,  /* (x, y), or one number for both. */
    EVF_TAKES_RANGE, /* (least, most), or one number for both. */
    /* Any number of groups of `group` numbers, which are stored as doubles in the stage's data. */
    EVF_TAKES_LIST
} evf_parameter_shape;

typedef struct {
    const char *name;
    /* The smallest and the largest value that is allowed. */
    double least;
    double most;
    /* The value of a parameter that is not given. */
    double fallback;
    evf_parameter_shape shape;
    unsigned group;
    bool is_whole;
    bool is_required;
} evf_stage_parameter;

/* This is the first parameter of each kind that has EVF_STAGE_HAS_SENSOR. A value of 0 stands for
 * the size that the events have at that place in the chain. */
#define EVF_SENSOR_PARAMETER                                                                       \
    { .name = "sensor_size", .most = EVF_STAGE_MAX_SIDE, .shape = EVF_TAKES_PAIR, .is_whole = true }

#define EVF_CHANCE_PARAMETER                                                                       \
    { .name = "p", .most = 1, .fallback = 0.5 }

#define EVF_FLAG_PARAMETER(flag, is_set)                                                           \
    { .name = (flag), .most = 1, .fallback = (is_set), .is_whole = true }

typedef union {
    double real;
    int64_t whole; /* This member is used if the parameter `is_whole`. */
} evf_stage_value;

/* A stage's list of numbers or its rectification map. Lists and chains share it, and the last user
 * frees it. */
typedef struct {
    atomic_size_t users;
    _Atomic uint64_t hash; /* It is 0 until a digest first needs it. */
    size_t size;
    void *bytes; /* Memory from evf_allocate. */
} evf_stage_data;

enum {
    EVF_STAGE_DROPS = 1,         /* Removes or adds events. */
    EVF_STAGE_RETIMES = 2,       /* Changes times. */
    EVF_STAGE_MOVES = 4,         /* Changes x or y. */
    EVF_STAGE_IS_RANDOM = 8,     /* Draws random numbers. */
    EVF_STAGE_NEEDS_WINDOW = 16, /* Cannot take a window in several chunks. */
    EVF_STAGE_NEEDS_PRESCAN = 32,
    EVF_STAGE_HAS_SENSOR = 64, /* Needs the sensor's size, and takes EVF_SENSOR_PARAMETER. */
    /* Some draws mirror or tilt the x axis, along which disparities are measured. */
    EVF_STAGE_BREAKS_STEREO = 128,
    EVF_STAGE_REVERSES_TIME = 256,        /* Some draws play the events backwards. */
    EVF_STAGE_WORKS_DURING_PRESCAN = 512, /* Can act on the counts of an unfinished prescan. */
    EVF_STAGE_DRAWS_PER_EVENT = 1024
};

typedef struct evf_stage_kind evf_stage_kind;

typedef struct {
    const evf_stage_kind *kind;
    evf_stage_value values[EVF_STAGE_MAX_PARAMETERS][2];
    evf_stage_data *data;
} evf_stage;

struct evf_stages {
    evf_stage *items;
    size_t count;
    size_t capacity;
    uint32_t position;
};

/* What a stage's prescan or its `bind` function found. */
typedef struct {
    evf_pixel_pass counts;
    evf_hot_pixels hot;
    uint32_t x_max;
    uint32_t y_max;
} evf_link_findings;

/* A stage in a chain. Sizes are (width, height), or 0 where unknown. */
typedef struct {
    evf_stage stage;
    unsigned traits;
    uint32_t size[2];
    uint32_t size_after[2];
    /* Scaling has rounded the size, so a later stage may state one pixel more or less. */
    bool is_size_rounded;
    bool keep_points;
    bool is_last; /* The last stage need not update x and y if it delivers points. */
    evf_link_findings *findings;
} evf_link;

/* One thread's state for one link. */
typedef struct {
    const evf_link *link;
    /* The key for random draws, which depends on the window and on the stage's position. */
    uint64_t key;
    uint64_t draws; /* The number of draws in this window, for stages that draw for each event. */
    evf_pixel_pass pixels; /* Its map is cleared at the start of a window. */
    evf_axis_tables tables;
} evf_step;

struct evf_stage_kind {
    const char *name;
    evf_stage_parameter parameters[EVF_STAGE_MAX_PARAMETERS];
    unsigned traits;
    unsigned columns; /* The EVF_COLUMN_ bits of the columns that it needs. */

    /* This optional function checks the parameters against each other. */
    evf_status (*check)(const evf_stage *stage, evf_error *err);
    /* This optional function runs when the chain is created. It may change the link's traits and
     * the size after it. */
    evf_status (*bind)(evf_link *link, evf_error *err);
    /* A stage with EVF_STAGE_NEEDS_PRESCAN first sees the whole source in `prescan`, where
     * `work->alive` is valid. `end_prescan` is optional. */
    evf_status (*prescan)(const evf_link *link, evf_work *work, evf_error *err);
    evf_status (*end_prescan)(const evf_link *link, evf_error *err);

    /* Sets the maps for x and y, which start as EVF_AXIS_UNCHANGED. */
    void (*axes)(const evf_step *step, evf_axis_map maps[2]);
    /* If `apply` moves the frame by an affine map, this gives that map, for the targets. */
    evf_affine (*affine)(const evf_step *step);
    /* Clears `alive` for the events that are dropped. Several threads may call it at once. */
    void (*mask)(const evf_step *step, evf_events events, uint8_t *restrict alive);
    /* `work` has at least one event, but some or all may be marked as dropped. */
    evf_status (*apply)(evf_step *step, evf_work *work, evf_error *err);
};

/* Appends a copy of `stage`, with `bytes` as its data if they are not NULL. Takes over `bytes`,
 * which are from evf_allocate, also when it fails. */
evf_status evf_stages_append(evf_stages *stages, const evf_stage *stage, void *bytes, size_t size,
                             evf_error *err);

/* Returns a copy that keeps the stage's data alive until the copy is released. */
evf_stage evf_stage_share(const evf_stage *stage);
void evf_stage_release(evf_stage *stage);

static inline double evf_stage_real(const evf_link *link, unsigned parameter) {
    return link->stage.values[parameter][0].real;
}

static inline int64_t evf_stage_whole(const evf_link *link, unsigned parameter) {
    return link->stage.values[parameter][0].whole;
}

/* Tells whether a real parameter that takes a range was given two different ends. */
static inline bool evf_stage_varies(const evf_link *link, unsigned parameter) {
    return link->stage.values[parameter][0].real != link->stage.values[parameter][1].real;
}

/* Draws this window's value of a real parameter that takes a range. It uses draw number
 * `parameter`, so a stage's draws for each event start at EVF_STAGE_MAX_PARAMETERS. */
static inline double evf_step_draw(const evf_step *step, unsigned parameter) {
    const evf_stage_value *range = step->link->stage.values[parameter];
    if (!evf_stage_varies(step->link, parameter))
        return range[0].real;
    return (range[1].real - range[0].real) * evf_random_unit(step->key, parameter) + range[0].real;
}

/* Draws whether the stage acts on this window. The parameter is the probability. */
static inline bool evf_step_happens(const evf_step *step, unsigned parameter) {
    return evf_random_unit(step->key, parameter) < evf_stage_real(step->link, parameter);
}

/* Truncates toward zero, and saturates. */
static inline int64_t evf_whole_of(double value) {
    if (value >= 0x1p63)
        return INT64_MAX;
    return value > -0x1p63 ? (int64_t)value : INT64_MIN;
}

/* Fails because a stage gave a time that 64 bits cannot hold. */
evf_status evf_fail_time_overflow(const evf_step *step, evf_error *err);

evf_status evf_flip_polarities(evf_work *work, evf_error *err);

/* A `mask` that drops the pixels in the findings' `hot`. */
void evf_mask_hot_pixels(const evf_step *step, evf_events events, uint8_t *restrict alive);

#define EVF_STAGE(name) extern const evf_stage_kind evf_stage_##name;
#include "stages/table.inc"
#undef EVF_STAGE

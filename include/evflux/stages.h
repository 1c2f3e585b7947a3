/* Stages: filters, changes of geometry and augmentations that a window's events pass through. */
#ifndef EVFLUX_STAGES_H
#define EVFLUX_STAGES_H

#include "core.h"
#include "filter.h"

EVF_BEGIN_DECLS

/* A list of stages. Those who take one only read it, and need it no longer than the call. */
typedef struct evf_stages evf_stages;

EVF_API evf_status evf_stages_create(evf_stages **stages, evf_error *err);
EVF_API void evf_stages_destroy(evf_stages *stages);

/* One number, or several: (x, y), (least, most) or a list. A switch is 0 or 1. */
typedef struct {
    const char *name;
    const double *values;
    size_t count;
} evf_stage_argument;

/* Appends the stage `name`. docs/stages.md lists the names and their parameters. */
EVF_API evf_status evf_stages_add(evf_stages *stages, const char *name,
                                  const evf_stage_argument *arguments, size_t count,
                                  evf_error *err);

/* Appends the filters that `options` switches on. */
EVF_API evf_status evf_stages_add_filter(evf_stages *stages, const evf_filter_options *options,
                                         evf_error *err);

/* Appends a rectification, from DSEC's rectify_map.h5 or a .npy file of (height, width, 2). */
EVF_API evf_status evf_stages_add_rectify_file(evf_stages *stages, const char *path,
                                               evf_error *err);

/* The same from memory, which is copied: the new x and y of each pixel, row after row. */
EVF_API evf_status evf_stages_add_rectify(evf_stages *stages, const float *map, uint32_t width,
                                          uint32_t height, evf_error *err);

/* Reads such a map from a file. The caller gives it to evf_free. */
EVF_API evf_status evf_rectify_map_load(const char *path, float **map, uint32_t *width,
                                        uint32_t *height, evf_error *err);

typedef enum {
    EVF_LENS_RADIAL_TANGENTIAL = 0, /* k1, k2, p1, p2, then k3, then k4 to k6, then s1 to s4. */
    EVF_LENS_FISHEYE                /* k1 to k4. */
} evf_lens_model;

/* A camera, in the terms of OpenCV's undistortPoints. Matrices are 3 by 3, row after row. */
typedef struct {
    size_t struct_size;
    uint32_t width;
    uint32_t height;
    evf_lens_model model;
    const double *camera_matrix;
    const double *distortion;
    size_t distortion_count;
    const double *rotation;          /* NULL: none. */
    const double *new_camera_matrix; /* NULL: `camera_matrix`. */
} evf_calibration;

/* Computes the map that undoes a camera's distortion. The caller gives it to evf_free. A pixel
 * that no ray reaches under the model is sent far off the sensor. */
EVF_API evf_status evf_rectify_map_compute(const evf_calibration *calibration, float **map,
                                           evf_error *err);

/* Appends all of `more`, which may be NULL. */
EVF_API evf_status evf_stages_extend(evf_stages *stages, const evf_stages *more, evf_error *err);

/* A stage's random draws depend on its position. For a list that goes on from `position` other
 * stages, so that it does not repeat their draws. An empty list takes this over when extended. */
EVF_API void evf_stages_set_position(evf_stages *stages, uint32_t position);

/* Equal for lists that do the same, and the same in later releases; 0 for NULL or no stages. */
EVF_API uint64_t evf_stages_digest(const evf_stages *stages);

typedef struct {
    size_t struct_size;
    uint32_t width; /* The sensor's, or 0 where it is unknown. */
    uint32_t height;
    uint64_t seed; /* Random draws depend on these three alone. */
    uint64_t epoch;
    uint64_t window;
    bool with_points; /* Keep the fractions that a rectification gives. */
    bool with_rows;
} evf_stages_options;

/* Create it with EVF_OPTIONS. The caller gives each column, `points` and `rows` to evf_free. */
typedef struct {
    size_t struct_size;
    evf_events events; /* A coordinate below 0 wraps around, so -1 is 65535. */
    float *points;     /* NULL, or each event's x and y, which may lie off the sensor. */
    int64_t *rows;     /* With `with_rows`, where each event was in the input; -1 if it is new. */
    unsigned changed_columns; /* Those that may differ from their rows of the input. */
    uint32_t width;           /* After the stages, or 0. */
    uint32_t height;
    uint64_t off_sensor; /* Dropped for lying off the sensor. They are also warned of. */
} evf_stages_result;

/* Passes `events` through the stages, as one window that is also the whole source. */
EVF_API evf_status evf_stages_apply(const evf_stages *stages, const evf_events *events,
                                    const evf_stages_options *options, const evf_context *context,
                                    evf_stages_result *result, evf_error *err);

EVF_END_DECLS

#endif

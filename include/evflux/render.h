/* Pictures and videos of events and their boxes. */
#ifndef EVFLUX_RENDER_H
#define EVFLUX_RENDER_H

#include "core.h"
#include "read.h"
#include "rvt.h"
#include "tensor.h"

EVF_BEGIN_DECLS

enum {
    EVF_MAX_SHEET_FRAMES = 1024,
    EVF_MAX_FRAME_SIDE = 8192
};

typedef struct {
    size_t struct_size;
    /* The part to show; NULL: all. Of a sequence, the windows with start < their end <= end. */
    const evf_time_range *range;
    /* A sheet has this many (12), spread evenly, at labelled times if there are any. A video has
     * every frame, or this many from its start. */
    uint32_t frames;
    uint32_t columns;     /* Of a sheet; by default about as many as rows. */
    uint32_t frame_width; /* In pixels; by default a whole multiple or fraction of the source's. */
    double fps;           /* Of a video; by default it plays in real time. */
    bool no_boxes;

    /* For a recording. */
    const char *labels; /* By default SEQ_bbox.npy or SEQ_bbox.csv beside it, if there is one. */
    const evf_open_options *open;
    int64_t window_us; /* The events of one frame (50,000). */
    int64_t stride_us; /* Between the frames of a video (the window). */

    /* For a preprocessed sequence: a folder name in event_representations_v2 (the first). */
    const char *representation;

    /* A detector's boxes, in a file like the labels', with their scores as class_confidence. */
    const char *predictions;
    double min_score;
    double prediction_scale;        /* Takes their pixels to the labels' (1). */
    const char *const *class_names; /* By class_id; others are shown by their number. */
    size_t class_name_count;
    evf_time_unit label_time_unit; /* Of both files. */
} evf_render_options;

typedef struct {
    uint64_t frames;
    uint64_t boxes;
    uint32_t width; /* Of the picture or video. */
    uint32_t height;
} evf_render_report;

/* Draws `input`, a recording or a preprocessed sequence's folder. An `output` that ends in .png
 * is a contact sheet; .mp4, .mkv, .mov, .webm, .avi and .gif are videos, for which `ffmpeg` must
 * be on the PATH. The output appears whole or not at all. `report` may be NULL. */
EVF_API evf_status evf_render(const char *input, const char *output,
                              const evf_render_options *options, const evf_context *context,
                              evf_render_report *report, evf_error *err);

/* Rows from the top, of red, green and blue bytes. `rgb` is for evf_free. */
typedef struct {
    uint8_t *rgb;
    uint32_t width;
    uint32_t height;
} evf_picture;

/* The contact sheet that evf_render would write. */
EVF_API evf_status evf_render_sheet(const char *input, const evf_render_options *options,
                                    const evf_context *context, evf_picture *picture,
                                    evf_error *err);

/* Boxes are in the source's pixels, and all are drawn, whatever their times. */
typedef struct {
    size_t struct_size;
    uint32_t frame_width; /* By default the source's. */
    const evf_box *labels;
    size_t label_count;
    const evf_box *predictions;
    size_t prediction_count;
    double min_score;
    const char *const *class_names;
    size_t class_name_count;
} evf_draw_options;

/* One picture of all the events, on a sensor of this size. */
EVF_API evf_status evf_draw_events(const evf_events *events, uint32_t width, uint32_t height,
                                   const evf_draw_options *options, const evf_context *context,
                                   evf_picture *picture, evf_error *err);

/* One picture of a window's tensor. `representation` is a name of evflux/tensor.h, and says which
 * planes are ON and OFF; with NULL, the shape and the type do. */
EVF_API evf_status evf_draw_tensor(const void *cells, const evf_shape *shape,
                                   const char *representation, const evf_draw_options *options,
                                   const evf_context *context, evf_picture *picture,
                                   evf_error *err);

/* As PNG: in memory, for evf_free; or as a file, whole or not at all. */
EVF_API evf_status evf_picture_encode(const evf_picture *picture, void **png, size_t *size,
                                      evf_error *err);
EVF_API evf_status evf_picture_save(const evf_picture *picture, const char *path,
                                    const evf_context *context, evf_error *err);

EVF_END_DECLS

#endif

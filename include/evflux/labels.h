/* Boxes from and to the formats of labelling tools and other trainers. */
#ifndef EVFLUX_LABELS_H
#define EVFLUX_LABELS_H

#include "core.h"
#include "rvt.h"

EVF_BEGIN_DECLS

typedef enum {
    EVF_LABELS_AUTO = 0, /* By the name: .json, gt.txt or det.txt, a folder, or else npy or CSV. */
    EVF_LABELS_NPY,      /* These two have times, and are told apart by content. */
    EVF_LABELS_CSV,
    EVF_LABELS_COCO, /* These have frames. */
    EVF_LABELS_YOLO,
    EVF_LABELS_MOT
} evf_label_format;

EVF_API evf_status evf_label_format_parse(const char *name, evf_label_format *format,
                                          evf_error *err);

typedef struct {
    size_t struct_size;
    evf_label_format format;
    evf_time_unit time_unit; /* Of npy and CSV. */
    /* Each frame's time. If there are as many as pictures, they go by the order of the pictures'
     * names; otherwise by the frames' numbers. Not needed for what evf_labels_export wrote. */
    const int64_t *frame_times_us;
    size_t frame_count;
    const int64_t *first_frame; /* The number of the frame that has the first time; or NULL. */
    const char *sequence;       /* Takes only the pictures of this name and a number. */
    uint32_t width;             /* The sensor's size. YOLO needs it, unless its pictures are PNG. */
    uint32_t height;
} evf_label_options;

/* Boxes sorted by time, unfiltered, for evf_free. */
EVF_API evf_status evf_labels_read(const char *path, const evf_label_options *options,
                                   const evf_context *context, evf_box **boxes, size_t *count,
                                   evf_error *err);

/* Writes .npy or .csv, by the name, whole or not at all. */
EVF_API evf_status evf_labels_save(const char *path, const evf_box *boxes, size_t count,
                                   const evf_context *context, evf_error *err);

typedef struct {
    size_t struct_size;
    evf_label_format format;        /* COCO, YOLO or MOT. */
    const char *representation;     /* Of sequences that have several (the first). */
    const char *const *class_names; /* By class_id; others are named by their number. */
    size_t class_name_count;
} evf_export_options;

/* Writes one PNG and its boxes for each labelled window of a preprocessed split or sequence, into
 * the folder `output`, which must be new or empty, and appears whole or not at all. Pictures have
 * the size of the frame that the stored boxes refer to, and times are as stored. `frames`, which
 * may be NULL, gets the number of pictures. */
EVF_API evf_status evf_labels_export(const char *input, const char *output,
                                     const evf_export_options *options, const evf_context *context,
                                     uint64_t *frames, evf_error *err);

EVF_END_DECLS

#endif

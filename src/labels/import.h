/* Formats that give boxes by frame, not by time. A parser lists the frames and their boxes, and
 * import.c then finds each frame's time. */
#ifndef EVF_LABELS_IMPORT_H
#define EVF_LABELS_IMPORT_H

#include "core/paths.h"
#include "evflux/labels.h"
#include "labels/rows.h"

/* Zero it to start. */
typedef struct {
    /* The pictures' names, without folder and extension. Empty where frames are plain numbers. */
    evf_names names;
    /* Each `t` is an index into the names, or else the frame's number. */
    evf_box_list boxes;
} evf_label_frames;

void evf_label_frames_free(evf_label_frames *frames);

/* Adds a picture by its path. */
evf_status evf_label_frames_add(evf_label_frames *frames, evf_text path, evf_error *err);

/* Warnings name `path`; an error's message lacks it. */
typedef evf_status evf_label_parser(evf_text text, const char *path, const evf_context *context,
                                    evf_label_frames *frames, evf_error *err);
evf_label_parser evf_parse_coco;
evf_label_parser evf_parse_mot;

evf_status evf_read_yolo(const char *folder, const evf_label_options *options,
                         evf_label_frames *frames, evf_error *err);

/* Where an exported folder has them. */
#define EVF_COCO_FILE "annotations.json"
#define EVF_MOT_FILE "gt/gt.txt"
/* Beside a MOT sequence's gt folder: a time in microseconds on each line, for frame 1 and on. */
#define EVF_MOT_TIMES_FILE "timestamps_us.txt"

#endif

/* What a recording holds beside the events that are read: triggers, frames and IMU samples. */
#ifndef EVFLUX_SIDE_H
#define EVFLUX_SIDE_H

#include "core.h"
#include "read.h"

EVF_BEGIN_DECLS

typedef enum {
    EVF_SIDE_TRIGGERS, /* Its records are evf_trigger, */
    EVF_SIDE_FRAMES,   /* evf_frame, */
    EVF_SIDE_IMU,      /* and evf_imu_sample. The kinds below are only listed. */
    EVF_SIDE_EVENTS,   /* Another camera's: open the recording with its name as `stream`. */
    EVF_SIDE_OTHER
} evf_side_kind;

/* "triggers", "frames", "imu", "events" or "other". */
EVF_API const char *evf_side_kind_name(evf_side_kind kind);

typedef struct {
    evf_side_kind kind;
    const char *name; /* A topic, an AEDAT stream number, an HDF5 path, or "triggers". */
    const char *type; /* The file's word for it, such as "sensor_msgs/Image"; may be empty. */
    uint64_t count;   /* Of records; for the other kinds, of messages, packets or rows. */
} evf_side_stream;

/* A frame without its pixels. Where a file states no exposure, both ends are `t`. */
typedef struct {
    int64_t t;
    int64_t exposure_start;
    int64_t exposure_end;
    uint32_t width;
    uint32_t height;
    uint32_t channels;    /* 1: grey. 3: red, green, blue. 4: those and alpha. */
    uint32_t sample_size; /* 1 for uint8_t, 2 for uint16_t. */
    uint64_t place[4];    /* Where the pixels are stored: the library's own business. */
} evf_frame;

/* In the sensor's own axes. */
typedef struct {
    int64_t t;
    double ax; /* m/s^2 */
    double ay;
    double az;
    double gx; /* rad/s */
    double gy;
    double gz;
} evf_imu_sample;

/* The streams that hold anything, which live as long as the reader. The first call may take a
 * pass over the file. */
EVF_API evf_status evf_reader_side_streams(evf_reader *reader, const evf_context *context,
                                           const evf_side_stream **streams, size_t *count,
                                           evf_error *err);

/* The records of one stream whose `t` is in `range` (NULL: all), in file order. The caller gives
 * them to evf_free. A NULL `name` means the only stream of that kind, or the one of the camera
 * whose events are read; without any there are no records, and among several that fit equally
 * well it is EVF_INVALID. */
EVF_API evf_status evf_reader_read_side(evf_reader *reader, evf_side_kind kind, const char *name,
                                        const evf_time_range *range, const evf_context *context,
                                        void **records, size_t *count, evf_error *err);

/* Fills height * width * channels samples, row by row from the top. */
EVF_API evf_status evf_reader_read_pixels(evf_reader *reader, const evf_frame *frame, void *pixels,
                                          evf_error *err);

typedef struct {
    size_t struct_size;
    const evf_time_range *range; /* NULL: everything. */
    const char *only;            /* The name of a kind or of a stream; NULL: all. */
    bool overwrite;              /* Otherwise files of an earlier extraction are EVF_CONFLICT. */
    /* Optional: told of each stream once its files have their names. `table` is its CSV's path. */
    void (*written)(void *user, const evf_side_stream *stream, uint64_t count, const char *table);
    void *user;
} evf_extract_options;

/* Writes frames as PNG, and their times, IMU samples and triggers as CSV, into `folder`, which it
 * creates if need be. No file appears before all are whole. */
EVF_API evf_status evf_extract(evf_reader *reader, const char *folder,
                               const evf_extract_options *options, const evf_context *context,
                               evf_error *err);

EVF_END_DECLS

#endif

/* What the fuzz targets share: bytes as a file, read in every way that the reader offers. */
#ifndef EVF_FUZZ_SUPPORT_H
#define EVF_FUZZ_SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef _WIN32
#include <sys/mman.h>
#endif

#include "core/os/file.h"
#include "evflux.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_CHECK(condition)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

enum {
    FUZZ_BATCH = 1000,
    FUZZ_MAX_FRAMES = 16,
    /* A few compressed bytes may rightly hold more events than a fuzzer has time for. */
    FUZZ_MAX_EVENTS = 1 << 20
};

typedef struct {
    int fd;
    char path[32];
} fuzz_file;

static inline fuzz_file fuzz_file_of(const uint8_t *data, size_t size) {
#ifdef _WIN32
    static unsigned serial;
    fuzz_file file;
    snprintf(file.path, sizeof file.path, "fuzz-%d-%u", getpid(), serial++);
    evf_os_open(file.path, EVF_OS_CREATE, &file.fd);
#else
#ifdef __linux__
    fuzz_file file = {.fd = memfd_create("fuzz", 0)};
#else
    char name[] = "/tmp/evflux-fuzz-XXXXXX";
    fuzz_file file = {.fd = mkstemp(name)};
    unlink(name);
#endif
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.fd);
#endif
    FUZZ_CHECK(file.fd >= 0 && evf_os_append(file.fd, data, size) == 0);
    return file;
}

static inline void fuzz_file_close(const fuzz_file *file) {
    evf_os_close(file->fd);
#ifdef _WIN32
    evf_os_remove_file(file->path);
#endif
}

static inline bool fuzz_same_event(const evf_events *a, size_t i, const evf_events *b, size_t j) {
    return i < a->count && j < b->count && a->t[i] == b->t[j] && a->x[i] == b->x[j] &&
           a->y[i] == b->y[j] && a->p[i] == b->p[j];
}

/* Streams the recording, which must equal `whole` where that is given. Returns the count, up to
 * FUZZ_MAX_EVENTS. */
static inline size_t fuzz_stream(evf_reader *reader, const evf_context *context,
                                 const evf_events *whole) {
    evf_stream *stream = NULL;
    evf_events batch;
    FUZZ_CHECK(evf_events_allocate(&batch, FUZZ_BATCH, EVF_COLUMNS_ALL, NULL) == EVF_OK);
    evf_status status = evf_stream_open(reader, NULL, &stream, NULL);
    size_t count = 0;
    while (status == EVF_OK && batch.count == FUZZ_BATCH && count < FUZZ_MAX_EVENTS) {
        status = evf_stream_next(stream, context, &batch, FUZZ_BATCH, NULL);
        for (size_t i = 0; status == EVF_OK && i < batch.count; i++, count++)
            FUZZ_CHECK(!whole || fuzz_same_event(&batch, i, whole, count));
    }
    FUZZ_CHECK(!whole || count >= FUZZ_MAX_EVENTS || (status == EVF_OK && count == whole->count));
    evf_stream_close(stream);
    evf_events_free(&batch);
    return count;
}

static inline void fuzz_slice(evf_reader *reader, const evf_context *context,
                              const evf_events *whole) {
    const evf_time_range range = {whole->t[whole->count / 4], whole->t[whole->count * 3 / 4]};
    const evf_read_options options = {.struct_size = sizeof options, .range = &range};
    evf_events slice;
    FUZZ_CHECK(evf_reader_read(reader, &options, context, &slice, NULL) == EVF_OK);
    size_t count = 0;
    for (size_t i = 0; i < whole->count; i++)
        if (whole->t[i] >= range.start && whole->t[i] < range.end)
            FUZZ_CHECK(fuzz_same_event(whole, i, &slice, count++));
    FUZZ_CHECK(count == slice.count);
    evf_events_free(&slice);
}

/* A frame that is listed must have its pixels. */
static inline void fuzz_frames(evf_reader *reader, const evf_frame *frames, size_t count) {
    for (size_t i = 0; i < count && i < FUZZ_MAX_FRAMES; i++) {
        const evf_frame *frame = &frames[i];
        void *pixels =
            malloc((size_t)frame->height * frame->width * frame->channels * frame->sample_size);
        FUZZ_CHECK(pixels && evf_reader_read_pixels(reader, frame, pixels, NULL) == EVF_OK);
        free(pixels);
    }
}

static inline void fuzz_side_streams(evf_reader *reader, const evf_context *context) {
    const evf_side_stream *streams = NULL;
    size_t stream_count = 0;
    if (evf_reader_side_streams(reader, context, &streams, &stream_count, NULL) != EVF_OK)
        return;
    for (size_t i = 0; i < stream_count; i++) {
        void *records = NULL;
        size_t count = 0;
        if (evf_reader_read_side(reader, streams[i].kind, streams[i].name, NULL, context, &records,
                                 &count, NULL) == EVF_OK &&
            streams[i].kind == EVF_SIDE_FRAMES)
            fuzz_frames(reader, records, count);
        evf_free(records);
    }
}

/* Any error is fine, but what reads whole must stream and slice to the same events. */
static inline void fuzz_recording(const uint8_t *data, size_t size,
                                  const evf_open_options *options) {
    const fuzz_file file = fuzz_file_of(data, size);
    const evf_context context = {.threads = 1};
    evf_reader *reader = NULL;
    evf_error err;
    if (evf_reader_open(file.path, options, &context, &reader, &err) == EVF_OK &&
        fuzz_stream(reader, &context, NULL) < FUZZ_MAX_EVENTS) {
        evf_events whole;
        if (evf_reader_read(reader, NULL, &context, &whole, &err) == EVF_OK) {
            for (size_t i = 0; i < whole.count; i++)
                FUZZ_CHECK(whole.p[i] == 1 || whole.p[i] == -1);
            fuzz_stream(reader, &context, &whole);
            if (whole.count > 0)
                fuzz_slice(reader, &context, &whole);
            evf_events_free(&whole);
        }
        evf_trigger *triggers = NULL;
        size_t count = 0;
        if (evf_reader_triggers(reader, NULL, &context, &triggers, &count, &err) == EVF_OK)
            evf_free(triggers);
        fuzz_side_streams(reader, &context);
    }
    evf_reader_close(reader);
    fuzz_file_close(&file);
}

/* The same, for bytes that are to be taken as `format`. */
static inline void fuzz_format(const uint8_t *data, size_t size, evf_format format) {
    const evf_open_options options = {.struct_size = sizeof options, .format = format};
    fuzz_recording(data, size, &options);
}

#endif

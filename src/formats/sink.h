/* What a format provides for writing. The writer owns the temporary file and the rename. */
#ifndef EVF_FORMATS_SINK_H
#define EVF_FORMATS_SINK_H

#include "evflux/write.h"

typedef struct {
    const char *path;      /* The final name, for messages. */
    const char *temp_path; /* An empty file, for formats that open it themselves. */
    int fd;                /* The same file, for evf_write_all and evf_os_write_at. */
    evf_write_options options;
    const evf_trigger *triggers; /* All of them, known before the first `write`. */
    size_t trigger_count;
    uint64_t written; /* Events before the current batch. */
    void *state;
} evf_sink;

typedef struct {
    bool keeps_triggers; /* Otherwise the writer warns that they are left out. */
    /* `close` follows even when it fails. */
    evf_status (*open)(evf_sink *sink, evf_error *err);
    evf_status (*write)(evf_sink *sink, const evf_events *events, const evf_context *context,
                        evf_error *err);
    evf_status (*finish)(evf_sink *sink, const evf_context *context, evf_error *err);
    void (*close)(evf_sink *sink);
} evf_sink_ops;

extern const evf_sink_ops evf_evt2_sink, evf_evt3_sink, evf_dat_sink, evf_hdf5_sink,
    evf_hdf5_ecf_sink, evf_npy_sink, evf_text_sink;

#endif

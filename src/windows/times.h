/* Lists of times that place windows, and the places that they come from. */
#ifndef EVF_WINDOWS_TIMES_H
#define EVF_WINDOWS_TIMES_H

#include "core/paths.h"
#include "evflux/windows.h"

typedef struct {
    int64_t *at; /* malloc'ed. */
    size_t count;
    size_t capacity;
} evf_times;

evf_status evf_times_append(evf_times *times, int64_t t, evf_error *err);
/* Replaces them. */
evf_status evf_times_copy(evf_times *times, const int64_t *from, size_t count, evf_error *err);

/* They must not fall. `what` starts the message, as in "the edges". */
evf_status evf_times_check(const char *what, const int64_t *times, size_t count, evf_error *err);

/* Appends the times of a recording's "frames" or rising "triggers", or those in a file. */
evf_status evf_times_find(evf_times *times, const char *where, evf_reader *reader,
                          const evf_context *context, evf_error *err);

/* `path`, or if nothing is there, the same name beside the recording, which may be NULL. */
evf_path evf_file_for(const char *path, const char *recording);

#endif

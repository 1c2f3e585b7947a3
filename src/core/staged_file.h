/* An output file that appears whole or not at all: it is written under a hidden name beside its
 * target, and renamed. */
#ifndef EVF_CORE_STAGED_FILE_H
#define EVF_CORE_STAGED_FILE_H

#include "evflux/core.h"

typedef struct {
    int fd;
    char *path;   /* As the caller spelled it. */
    char *target; /* With links resolved, so that a link is written through and not replaced. */
    char *folder;
    char *temp_path; /* Absolute. NULL unless that file exists. */
    int process;     /* A forked child must leave its parent's file alone. */
} evf_staged_file;

/* Close it also after a failure. */
evf_status evf_staged_file_create(evf_staged_file *file, const char *path, evf_error *err);

/* Syncs the file and gives it its name. */
evf_status evf_staged_file_commit(evf_staged_file *file, const evf_context *context,
                                  evf_error *err);

/* Removes the file unless it was committed. Also accepts a zeroed struct. */
void evf_staged_file_close(evf_staged_file *file);

#endif

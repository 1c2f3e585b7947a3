/* Files read by position, so that threads and forked children can share them. */
#ifndef EVF_CORE_FILE_H
#define EVF_CORE_FILE_H

#include <stdatomic.h>

#include "core/os/file.h"
#include "evflux/core.h"

typedef struct {
    int fd;
    uint64_t size;
    char *path;
    atomic_int passes; /* Those under way. */
    /* Set by evf_file_stand_for. */
    struct {
        bool is_set;
        uint64_t fingerprint;
        evf_os_info info;
    } others;
} evf_file;

/* Folders, pipes and devices are refused. */
evf_status evf_file_open(evf_file *file, const char *path, evf_error *err);

/* Also accepts a zeroed struct, or one that failed to open. */
void evf_file_close(evf_file *file);

/* Exactly `size` bytes; a file that ends before them is EVF_CORRUPT. */
evf_status evf_file_read(const evf_file *file, uint64_t offset, void *bytes, size_t size,
                         evf_error *err);

/* While a pass through much of the file is under way, each read asks the system for the bytes some
 * way after it, so that the disk works while they are decoded. This suits any format, also one
 * that is read in several places at once. Any thread. */
void evf_file_begin_pass(const evf_file *file);
void evf_file_end_pass(const evf_file *file);

/* Appends everything; `path` is for the message. */
evf_status evf_write_all(int fd, const char *path, const void *bytes, size_t size, evf_error *err);

/* Flushes a file or a folder to its disk. */
evf_status evf_sync_path(const char *path, evf_error *err);

/* Differs between calls, processes and machines: for names of temporary files. */
uint64_t evf_unique_token(void);

/* 64-bit hash for telling files apart; not cryptographic. Stored on disk, so it never changes. */
uint64_t evf_hash(const void *bytes, size_t size, uint64_t seed);

/* A hash of the size and the first and last MiB. */
evf_status evf_file_fingerprint(const evf_file *file, uint64_t *hash, evf_error *err);
evf_status evf_file_status(const evf_file *file, evf_os_info *info, evf_error *err);

/* From now on the fingerprint and the status of `file` (a folder, or a temporary copy) come from
 * the files that it was given here: their sizes, the content of those `with_content`, and the
 * latest of their times. */
evf_status evf_file_stand_for(evf_file *file, const evf_file *other, bool with_content,
                              evf_error *err);

#endif

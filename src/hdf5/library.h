/* The way into libhdf5, for the files of this folder alone. */
#ifndef EVF_HDF5_LIBRARY_H
#define EVF_HDF5_LIBRARY_H

#include <hdf5.h>

#include "core/error.h"
#include "hdf5/chunk_index.h"
#include "hdf5/file.h"

/* Every libhdf5 call lies between these two. They hold the one mutex, which a fork waits for, and
 * keep error printing and plugins off; a host that shares the library gets its settings back. */
void evf_h5_enter(void);
void evf_h5_leave(void);

/* Why the last libhdf5 call failed. Valid until the next call of this, or evf_h5_leave. */
const char *evf_h5_cause(void);

/* Closes an identifier of any kind; a negative one is ignored. */
void evf_h5_release(hid_t id);

/* libhdf5 reads and writes through this, by position and without file locks. A failed write is
 * recorded here and hidden from the library, which cannot close a file after it has seen one. */
typedef struct {
    int fd;
    uint64_t size;
    int os_error; /* The first, or 0. */
    bool starved; /* A check has lacked memory since the last evf_h5_settle. */
    /* Of a file that is read: heaps of strings are checked as libhdf5 loads them. */
    const evf_h5_superblock *superblock;
    /* A write of exactly these bytes is left to the caller, who is told their address. */
    const void *deferred;
    size_t deferred_size;
    uint64_t deferred_address;
} evf_h5_channel;

/* Opens the file behind `channel` for reading, or creates it. The channel must outlive it. */
hid_t evf_h5_open_channel(evf_h5_channel *channel, bool create);

enum {
    EVF_H5_CHECKED_SLOTS = 61
};

struct evf_h5_file {
    const evf_file *bytes;
    evf_h5_channel channel;
    hid_t id;
    evf_h5_superblock superblock;
    uint64_t checked[EVF_H5_CHECKED_SLOTS]; /* Addresses of some objects that were found sound. */
    evf_error failure;                      /* Of the last evf_h5_open_object. */
};

/* The address of the header of `name`, which is "." or a hard link in `parent`. */
uint64_t evf_h5_address_of(hid_t parent, const char *name);

/* H5Oopen, but each object on the way is checked first. Nothing else may resolve a path. */
hid_t evf_h5_open_object(evf_h5_file *file, hid_t parent, const char *path);

/* Explains why the last evf_h5_open_object failed. */
evf_status evf_h5_open_failure(const evf_h5_file *file, evf_error *err);

/* Fills all but the path. False for a rank above EVF_H5_MAX_RANK. */
bool evf_h5_describe(hid_t dataset, evf_h5_info *info);

/* Explains why the last libhdf5 call on `file` failed. */
evf_status evf_h5_read_failure(const evf_h5_file *file, evf_error *err);

/* Returns errno, or 0. Needs no lock. */
int evf_h5_write_at(int fd, uint64_t address, const void *bytes, size_t size);

#endif

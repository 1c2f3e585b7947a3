/* Recordings and comparisons for the tests of the reader and the writer. */
#ifndef EVF_TESTS_READER_SUPPORT_H
#define EVF_TESTS_READER_SUPPORT_H

#include <stdio.h>
#include <string.h>

#include "scratch.h"

static inline void save_events(const char *path, const evf_events *events) {
    evf_error err;
    evf_writer *writer = NULL;
    assert_ok(evf_writer_open(path, NULL, &writer, &err));
    assert_ok(evf_writer_write(writer, events, NULL, &err));
    assert_ok(evf_writer_commit(writer, NULL, &err));
    evf_writer_close(writer);
}

static inline evf_reader *open_reader(const char *path) {
    evf_error err;
    evf_reader *reader = NULL;
    assert_ok(evf_reader_open(path, NULL, NULL, &reader, &err));
    return reader;
}

/* Whether the columns that `got` has equal `expected` from `first` on. */
static inline bool events_match(const evf_events *got, const evf_events *expected, size_t first) {
    const size_t count = got->count;
    return first + count <= expected->count &&
           (!got->t || memcmp(got->t, expected->t + first, count * sizeof *got->t) == 0) &&
           (!got->x || memcmp(got->x, expected->x + first, count * sizeof *got->x) == 0) &&
           (!got->y || memcmp(got->y, expected->y + first, count * sizeof *got->y) == 0) &&
           (!got->p || memcmp(got->p, expected->p + first, count * sizeof *got->p) == 0);
}

#endif

/* Runs a job once for each allocation that it makes, with that one failing. The linker sends the
 * library's calls here (see CMakeLists.txt); those inside shared libraries are left alone.
 * AddressSanitizer finds the leaks. */
#ifndef EVF_TESTS_ALLOCATION_SWEEP_H
#define EVF_TESTS_ALLOCATION_SWEEP_H

#include <errno.h>
#include <stdatomic.h>

#include "core/util.h"
#include "scratch.h"

static atomic_long allocation_count;
static atomic_long failing_allocation; /* Counted from 1; 0 for none. */

static bool allocation_fails(void) {
    const bool fails = atomic_fetch_add(&allocation_count, 1) + 1 == failing_allocation;
    if (fails)
        errno = ENOMEM;
    return fails;
}

/* For a job's own checks. It sets allocation_count to the result after them. */
static inline long stop_failing(void) {
    failing_allocation = 0;
    return allocation_count;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations. */
#define WRAP(type, name, failure, parameters, ...)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return allocation_fails() ? (failure) : __real_##name(__VA_ARGS__);                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
WRAP(void *, malloc, NULL, (size_t size), size)
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *memory, size_t size), memory, size)
WRAP(char *, strdup, NULL, (const char *text), text)
WRAP(char *, strndup, NULL, (const char *text, size_t limit), text, limit)
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t step, size_t size), memory, step, size)

static atomic_long sync_count;
static atomic_long failing_sync; /* As failing_allocation. */

/* Thousands of small files need not wait for the disk. */
int __wrap_fsync(int fd);
int __wrap_fsync(int fd) {
    (void)fd;
    if (atomic_fetch_add(&sync_count, 1) + 1 != failing_sync)
        return 0;
    errno = EIO;
    return -1;
}

typedef struct {
    const char *name;
    const void *data;
    evf_context context;
    uint64_t digest; /* Of all that the job gave. */
    evf_error *err;
} trial;

typedef evf_status (*trial_job)(trial *self);

static inline void digest_bytes(trial *self, const void *bytes, size_t size) {
    self->digest = evf_hash(bytes, size, self->digest);
}

static inline void digest_events(trial *self, const evf_events *events) {
    digest_bytes(self, events->t, events->count * sizeof *events->t);
    digest_bytes(self, events->x, events->count * sizeof *events->x);
    digest_bytes(self, events->y, events->count * sizeof *events->y);
    digest_bytes(self, events->p, events->count * sizeof *events->p);
}

static inline size_t entries_of(const char *folder) {
    evf_error err;
    evf_names names;
    assert_ok(evf_list_folder(folder, &names, &err));
    const size_t count = names.count;
    evf_names_free(&names);
    return count;
}

/* Each run must give EVF_NO_MEMORY or the result of a run without a failure, and leave no file
 * open. It finds the folder "out" empty. False, with nothing tried, for
 * a job that fails by itself. */
static inline bool try_sweep(const char *name, trial_job job, const void *data, unsigned threads,
                             evf_error *err) {
    const trial fresh = {name, data, {.threads = threads}, 0, err};
    const size_t descriptors = entries_of("/proc/self/fd");
    uint64_t expected = 0;
    size_t refusals = 0;
    for (long failing = 0;; failing++) {
        evf_remove_all("out");
        evf_os_make_folder("out", false);
        trial self = fresh;
        *err = (evf_error){0};
        allocation_count = 0;
        failing_allocation = failing;
        const evf_status status = job(&self);
        const long made = stop_failing();
        if (failing == 0 && status != EVF_OK)
            return false;
        if (failing == 0)
            expected = self.digest;
        if (status == EVF_OK && self.digest != expected)
            fail_msg("%s: another result when allocation %ld fails", name, failing);
        if (status != EVF_OK && (status != EVF_NO_MEMORY || err->status != status))
            fail_msg("%s: status %d when allocation %ld fails: %s", name, status, failing,
                     err->message);
        if (entries_of("/proc/self/fd") != descriptors)
            fail_msg("%s: a file stays open when allocation %ld fails", name, failing);
        refusals += status != EVF_OK;
        if (made < failing)
            break;
    }
    assert_true(refusals > 0);
    return true;
}

static inline void sweep(const char *name, trial_job job, const void *data, unsigned threads) {
    evf_error err;
    if (!try_sweep(name, job, data, threads, &err))
        fail_msg("%s: %s", name, err.message);
}

enum {
    SCENE_WIDTH = 32,
    SCENE_HEIGHT = 24,
    SCENE_EVENTS = 3000,
    SCENE_STEP_US = 100
};

/* A few thousand events, in order of time. */
static inline evf_events scene_events(void) {
    static int64_t t[SCENE_EVENTS];
    static uint16_t x[SCENE_EVENTS];
    static uint16_t y[SCENE_EVENTS];
    static int8_t p[SCENE_EVENTS];
    uint64_t seed = 5;
    for (size_t i = 0; i < SCENE_EVENTS; i++) {
        t[i] = (int64_t)i * SCENE_STEP_US + random_below(&seed, SCENE_STEP_US);
        x[i] = (uint16_t)random_below(&seed, SCENE_WIDTH);
        y[i] = (uint16_t)random_below(&seed, SCENE_HEIGHT);
        p[i] = random_below(&seed, 2) ? 1 : -1;
    }
    return (evf_events){t, x, y, p, SCENE_EVENTS};
}

static inline evf_status write_scene(const char *path, evf_format format,
                                     const evf_context *context, evf_error *err) {
    const evf_write_options options = {sizeof options, .format = format, .width = SCENE_WIDTH,
                                       .height = SCENE_HEIGHT};
    const evf_events events = scene_events();
    evf_writer *writer = NULL;
    EVF_TRY(evf_writer_open(path, &options, &writer, err));
    evf_status status = evf_writer_set_triggers(writer, &(evf_trigger){70, 0, 1}, 1, context, err);
    if (status == EVF_OK)
        status = evf_writer_write(writer, &events, context, err);
    if (status == EVF_OK)
        status = evf_writer_commit(writer, context, err);
    evf_writer_close(writer);
    return status;
}

/* Goes on with `call` only while `status` is good. */
#define THEN(call) (status = status == EVF_OK ? (call) : status)

#endif

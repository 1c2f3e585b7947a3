/* Every way of reading, against a plain selection from the events that were written. */
#include <inttypes.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

#include "core/parallel.h"
#include "reader/blocks.h"
#include "reader/reader.h"
#include "reader_support.h"

/* Under ThreadSanitizer, one pattern of times runs all the threaded code. */
#if defined(__SANITIZE_THREAD__)
#define SLOW_BUILD true
#elif defined(__has_feature)
#define SLOW_BUILD __has_feature(thread_sanitizer)
#else
#define SLOW_BUILD false
#endif

typedef enum {
    NEARLY_SORTED,
    SPIKES,
    SHUFFLED,
    ONE_TIME
} time_pattern;

/* x and y number the events, so that a wrong order shows even among equal times. */
static evf_events make_events(size_t count, time_pattern pattern) {
    evf_events events;
    evf_error err;
    assert_ok(evf_events_allocate(&events, count, EVF_COLUMNS_ALL, &err));
    uint64_t seed = pattern;
    for (size_t i = 0; i < count; i++) {
        int64_t t = (int64_t)(i / 4 + random_below(&seed, 12));
        if (pattern == SHUFFLED || (pattern == SPIKES && random_below(&seed, 50000) == 0))
            t = random_below(&seed, (uint32_t)count / 4);
        events.t[i] = pattern == ONE_TIME && i % 1000 ? 5000 : t;
        events.x[i] = i % 2048;
        events.y[i] = i / 2048 % 2048;
        events.p[i] = random_below(&seed, 2) ? 1 : -1;
    }
    return events;
}

/* A counting sort, which is stable, for the small times of make_events. */
static evf_events select_plainly(const evf_events *all, const evf_read_options *options) {
    const size_t limit = all->count + 5001;
    size_t *places = calloc(limit + 1, sizeof *places);
    const evf_time_range range = options->range ? *options->range : (evf_time_range){0, INT64_MAX};
    for (size_t i = 0; i < all->count; i++)
        places[(options->sort ? all->t[i] : 0) + 1] +=
            all->t[i] >= range.start && all->t[i] < range.end;
    for (size_t t = 0; t < limit; t++)
        places[t + 1] += places[t];
    evf_events chosen;
    evf_error err;
    assert_ok(evf_events_allocate(&chosen, places[limit], EVF_COLUMNS_ALL, &err));
    for (size_t i = 0; i < all->count; i++) {
        if (all->t[i] < range.start || all->t[i] >= range.end)
            continue;
        const size_t place = places[options->sort ? all->t[i] : 0]++;
        chosen.t[place] = all->t[i];
        chosen.x[place] = all->x[i];
        chosen.y[place] = all->y[i];
        chosen.p[place] = all->p[i];
    }
    free(places);
    return chosen;
}

static void check_stream(evf_reader *reader, const evf_read_options *options,
                         const evf_context *context, size_t room, const evf_events *expected) {
    evf_error err;
    evf_stream *stream = NULL;
    evf_events batch;
    assert_ok(evf_events_allocate(&batch, room, options->columns, &err));
    assert_ok(evf_stream_open(reader, options, &stream, &err));
    size_t count = 0;
    for (; batch.count == room; count += batch.count) {
        assert_ok(evf_stream_next(stream, context, &batch, room, &err));
        assert_true(events_match(&batch, expected, count));
    }
    assert_int_equal(count, expected->count);
    assert_ok(evf_stream_next(stream, context, &batch, room, &err));
    assert_int_equal(batch.count, 0);
    evf_stream_close(stream);
    evf_events_free(&batch);
}

static void check_read(evf_reader *reader, const evf_read_options *options,
                       const evf_context *context, const evf_events *expected) {
    evf_error err;
    evf_events got;
    assert_ok(evf_reader_read(reader, options, context, &got, &err));
    assert_int_equal(got.count, expected->count);
    assert_true(events_match(&got, expected, 0));
    assert_int_equal(evf_events_columns(&got), options->columns);
    evf_events_free(&got);
}

static void check_random_reads(const char *path, const evf_events *all, uint64_t *seed) {
    evf_reader *reader = open_reader(path);
    for (unsigned round = 0; round < 8; round++) {
        const int64_t start = (int64_t)random_below(seed, (uint32_t)all->count / 4) - 100;
        const evf_time_range range = {start,
                                      start + random_below(seed, round % 2 ? 50000 : 40) - 2};
        const evf_read_options options = {sizeof options, round > 1 ? &range : NULL,
                                          round % 3 ? 1 + random_below(seed, 15) : EVF_COLUMNS_ALL,
                                          round % 4 == 1};
        const evf_context context = {.threads = 1 + round % 3 * 3};
        evf_events expected = select_plainly(all, &options);
        check_read(reader, &options, &context, &expected);
        check_stream(reader, &options, &context, round % 2 ? 777 : 100000, &expected);
        evf_events_free(&expected);
    }
    evf_reader_close(reader);
}

static void reads_slices_and_streams_agree_with_the_events(void **state) {
    (void)state;
    static const char *const paths[] = {"events.dat", "events.csv", "events.npy", "events.h5"};
    uint64_t seed = 1;
    for (time_pattern pattern = NEARLY_SORTED; pattern <= (SLOW_BUILD ? NEARLY_SORTED : SHUFFLED);
         pattern++) {
        evf_events all = make_events(pattern == SHUFFLED ? 70000 : 200000, pattern);
        for (size_t i = 0; i < sizeof paths / sizeof paths[0]; i++) {
            save_events(paths[i], &all);
            check_random_reads(paths[i], &all, &seed);
        }
        evf_events_free(&all);
    }
}

static void sorted_streams_longer_than_their_buffer_are_stable(void **state) {
    (void)state;
    for (time_pattern pattern = SPIKES; pattern <= (SLOW_BUILD ? SPIKES : ONE_TIME); pattern++) {
        evf_events all = make_events(pattern == SPIKES && !SLOW_BUILD ? 2200000 : 1300000, pattern);
        save_events("long.dat", &all);
        evf_reader *reader = open_reader("long.dat");
        const evf_read_options options = {sizeof options, NULL, EVF_COLUMNS_ALL, true};
        evf_events expected = select_plainly(&all, &options);
        check_stream(reader, &options, &(evf_context){.threads = 3}, 100000, &expected);
        evf_events_free(&expected);
        evf_events_free(&all);
        evf_reader_close(reader);
    }
}

static void count_warning(void *user, const char *message) {
    assert_non_null(strstr(message, "dropped 3 events"));
    ++*(int *)user;
}

static void lost_events_are_dropped_from_every_column_and_counted(void **state) {
    (void)state;
    evf_events kept = make_events(100000, NEARLY_SORTED);
    FILE *file = fopen("lost.csv", "w");
    assert_non_null(file);
    fputs("t,x,y,p\n", file);
    for (size_t i = 0; i < kept.count; i++)
        fprintf(file, "%s%" PRId64 ",%d,%d,%d\n", i % 40000 ? "" : "7,-1,70000,1\n", kept.t[i],
                kept.x[i], kept.y[i], kept.p[i]);
    fclose(file);
    evf_reader *reader = open_reader("lost.csv");
    int warnings = 0;
    const evf_context context = {.threads = 2, .warn = count_warning, .user = &warnings};
    for (unsigned round = 0; round < 4; round++) {
        const evf_read_options options = {
            sizeof options, round > 1 ? &(evf_time_range){5, 20000} : NULL, 1U << round, round % 2};
        evf_events expected = select_plainly(&kept, &options);
        check_read(reader, &options, &context, &expected);
        check_stream(reader, &options, &context, 1000, &expected);
        evf_events_free(&expected);
    }
    assert_int_equal(warnings, 8);
    evf_reader_close(reader);
    evf_events_free(&kept);
}

/* Most reads go on where the last one ended, and others skip ahead, step back or jump. */
static void check_row_cursor(const char *path, const evf_events *all, uint64_t *seed) {
    save_events(path, all);
    evf_reader *reader = open_reader(path);
    evf_error err;
    const evf_block_table *table = NULL;
    evf_row_cursor *cursor = NULL;
    assert_ok(evf_reader_table(reader, false, NULL, &table, &err));
    assert_true(table->count > 2);
    assert_ok(evf_row_cursor_create(reader, table, 0, &cursor, &err));
    evf_events room;
    assert_ok(evf_events_allocate(&room, all->count, EVF_COLUMNS_ALL, &err));
    for (size_t round = 0, first = 0; round < 150; round++) {
        if (random_below(seed, 3) == 0)
            first += all->count - 2000 + random_below(seed, random_below(seed, 4) ? 4000 : 200000);
        first %= all->count;
        const unsigned columns = round % 5 ? 1 + random_below(seed, EVF_COLUMNS_ALL) : EVF_COLUMN_T;
        evf_events part = evf_events_project(&room, columns);
        part.count = random_below(seed, 1U << random_below(seed, 18)) % (all->count - first + 1);
        assert_ok(evf_row_cursor_read(cursor, first, &part, &err));
        assert_true(events_match(&part, all, first));
        first += part.count;
    }
    room.count = 2;
    assert_int_equal(evf_row_cursor_read(cursor, all->count - 1, &room, &err), EVF_INVALID);
    evf_reader_close(reader);
    evf_row_cursor_destroy(cursor);
    evf_events_free(&room);
}

static void the_row_cursor_reads_any_run_of_rows(void **state) {
    (void)state;
    uint64_t seed = 3;
    evf_events all = make_events(400000, NEARLY_SORTED);
    /* EVT3 stores these runs as vectors, so that reads end within a word. */
    for (size_t i = 1; i < all.count; i++)
        if (i % 3000 < 700 && i % 50) {
            all.t[i] = all.t[i - 1];
            all.p[i] = all.p[i - 1];
        }
    check_row_cursor("rows.csv", &all, &seed);
    check_row_cursor("rows.dat", &all, &seed);
    check_row_cursor("rows.raw", &all, &seed);
    evf_events_free(&all);
}

static void a_table_fits_only_its_own_file_and_options(void **state) {
    (void)state;
    evf_events all = make_events(100000, SPIKES);
    save_events("one.csv", &all);
    evf_reader *first = open_reader("one.csv"), *second = open_reader("one.csv"), *other = NULL;
    evf_error err;
    void *bytes = NULL;
    size_t size = 0;
    assert_ok(evf_reader_export_table(first, NULL, &bytes, &size, &err));
    for (size_t i = 0; i < size; i += 7) {
        assert_int_equal(evf_reader_import_table(second, bytes, i, NULL), EVF_INVALID);
        ((uint8_t *)bytes)[i] ^= 4;
        assert_int_equal(evf_reader_import_table(second, bytes, size, NULL), EVF_INVALID);
        ((uint8_t *)bytes)[i] ^= 4;
    }
    assert_false(evf_reader_has_table(second));
    assert_ok(evf_reader_import_table(second, bytes, size, &err));
    assert_true(evf_reader_has_table(second));
    const evf_read_options options = {sizeof options, &(evf_time_range){900, 20000},
                                      EVF_COLUMNS_ALL, false};
    evf_events expected = select_plainly(&all, &options);
    check_read(second, &options, NULL, &expected);

    const evf_open_options in_ms = {sizeof in_ms, .time_unit = EVF_TIME_MILLISECONDS};
    assert_ok(evf_reader_open("one.csv", &in_ms, NULL, &other, &err));
    assert_int_equal(evf_reader_import_table(other, bytes, size, NULL), EVF_INVALID);
    evf_reader_close(other);
    all.t[5]++;
    save_events("one.csv", &all);
    other = open_reader("one.csv");
    assert_int_equal(evf_reader_import_table(other, bytes, size, NULL), EVF_INVALID);
    evf_reader_close(other);
    evf_reader_close(first);
    evf_reader_close(second);
    evf_free(bytes);
    evf_events_free(&expected);
    evf_events_free(&all);
}

typedef struct {
    evf_reader *reader;
    evf_read_options options;
    evf_events expected;
    int child_status;
} shared_slice;

static bool slice_matches(const shared_slice *job, const evf_context *context) {
    evf_events got;
    const bool same = evf_reader_read(job->reader, &job->options, context, &got, NULL) == EVF_OK &&
                      got.count == job->expected.count && events_match(&got, &job->expected, 0);
    evf_events_free(&got);
    return same;
}

static evf_status slice_task(void *job, size_t index, unsigned worker, evf_error *err) {
    (void)index, (void)worker;
    *err = (evf_error){.message = "the slice differs"};
    return slice_matches(job, &(evf_context){.threads = 1}) ? EVF_OK : EVF_CORRUPT;
}

#ifndef _WIN32
/* Polled while the parent builds the table, so the child inherits a build that never ends. */
static bool fork_and_slice(void *user) {
    shared_slice *job = user;
    if (job->child_status != -1)
        return false;
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!slice_matches(job, &(evf_context){.threads = 1}));
    }
    return waitpid(child, &job->child_status, 0) != child;
}
#endif

static void threads_and_forked_children_share_a_reader(void **state) {
    (void)state;
    evf_events all = make_events(100000, SPIKES);
    save_events("shared.csv", &all);
    const evf_time_range range = {3000, 9000};
    shared_slice job = {open_reader("shared.csv"),
                        {sizeof job.options, &range, EVF_COLUMNS_ALL, true},
                        .child_status = -1};
    job.expected = select_plainly(&all, &job.options);
    evf_error err;
    assert_ok(evf_parallel_for(&(evf_context){.threads = 6}, 12, slice_task, &job, &err));
    evf_reader_close(job.reader);

#ifndef _WIN32
    job.reader = open_reader("shared.csv");
    assert_true(slice_matches(&job, &(evf_context){1, NULL, fork_and_slice, &job}));
    assert_int_equal(job.child_status, 0);
    evf_reader_close(job.reader);
#endif
    evf_events_free(&job.expected);
    evf_events_free(&all);
}

static bool always(void *user) {
    (void)user;
    return true;
}

static void an_interrupted_stream_stays_failed_and_the_reader_recovers(void **state) {
    (void)state;
    evf_events all = make_events(1000, NEARLY_SORTED), batch;
    save_events("stop.csv", &all);
    evf_reader *reader = open_reader("stop.csv");
    evf_stream *stream = NULL;
    evf_error err;
    assert_ok(evf_events_allocate(&batch, 10, EVF_COLUMNS_ALL, &err));
    assert_ok(evf_stream_open(reader, NULL, &stream, &err));
    const evf_context stopping = {.interrupted = always};
    assert_int_equal(evf_stream_next(stream, &stopping, &batch, 10, &err), EVF_INTERRUPTED);
    assert_int_equal(evf_stream_next(stream, NULL, &batch, 10, &err), EVF_INTERRUPTED);
    check_read(reader, &(evf_read_options){sizeof(evf_read_options), .columns = 15}, NULL, &all);
    evf_stream_close(stream);
    evf_reader_close(reader);
    evf_events_free(&batch);
    evf_events_free(&all);
}

static void a_writer_that_failed_cannot_commit(void **state) {
    (void)state;
    evf_events all = make_events(10, NEARLY_SORTED);
    evf_writer *writer = NULL;
    evf_error err;
    assert_ok(evf_writer_open("failed.dat", NULL, &writer, &err));
    assert_ok(evf_writer_write(writer, &all, NULL, &err));
    all.x[3] = 60000;
    assert_int_equal(evf_writer_write(writer, &all, NULL, &err), EVF_INVALID);
    assert_int_equal(evf_writer_commit(writer, NULL, &err), EVF_INVALID);
    evf_writer_close(writer);
    assert_int_equal(access("failed.dat", F_OK), -1);
    evf_events_free(&all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_slices_and_streams_agree_with_the_events),
        cmocka_unit_test(sorted_streams_longer_than_their_buffer_are_stable),
        cmocka_unit_test(lost_events_are_dropped_from_every_column_and_counted),
        cmocka_unit_test(the_row_cursor_reads_any_run_of_rows),
        cmocka_unit_test(a_table_fits_only_its_own_file_and_options),
        cmocka_unit_test(threads_and_forked_children_share_a_reader),
        cmocka_unit_test(an_interrupted_stream_stays_failed_and_the_reader_recovers),
        cmocka_unit_test(a_writer_that_failed_cannot_commit),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}

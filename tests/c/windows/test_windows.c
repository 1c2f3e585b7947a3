/* The engine against a plain sort and a plain count, on recordings with every kind of disorder. */
#include <stdio.h>
#include <string.h>

#include "scratch.h"
#include "windows/timeline.h"

enum {
    EVENTS = 200000,
    WIDTH = 16,
    HEIGHT = 8,
    CELLS = 2 * HEIGHT * WIDTH,
    DISORDERS = 7
};

typedef struct {
    int64_t t;
    uint32_t row;
} entry;

static int64_t times[EVENTS];
static uint16_t xs[EVENTS];
static uint16_t ys[EVENTS];
static int8_t ps[EVENTS];
static const evf_events events = {times, xs, ys, ps, EVENTS};
static entry sorted[EVENTS];

static int by_time_then_row(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    if (a->t != b->t)
        return a->t < b->t ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static int64_t time_of(int disorder, uint32_t i, uint64_t *seed) {
    const int64_t steady = 1000 + i / 3;
    switch (disorder) {
    case 1:
        return steady - random_below(seed, 30);
    case 2:
        return random_below(seed, 9000) ? steady : (int64_t)random_below(seed, 2) * 90000;
    case 3:
        return 1000 + i % (EVENTS / 2) * 2 / 3;
    case 4:
        return random_below(seed, 70000);
    case 5:
        return i < 30000 || i > 170000 ? steady : 11000;
    case 6: /* Times fall where a block's parts begin, and one gap is over 2^16 us. */
        return steady - (i % 512 ? 0 : 5) + (i > 45000 ? 66000 : 0);
    default:
        return steady;
    }
}

static void write_recording(int disorder, const char *path) {
    uint64_t seed = (uint64_t)disorder;
    for (uint32_t i = 0; i < EVENTS; i++) {
        times[i] = time_of(disorder, i, &seed);
        xs[i] = (uint16_t)random_below(&seed, WIDTH);
        ys[i] = (uint16_t)random_below(&seed, HEIGHT);
        ps[i] = random_below(&seed, 2) ? 1 : -1;
        sorted[i] = (entry){times[i], i};
    }
    qsort(sorted, EVENTS, sizeof *sorted, by_time_then_row);
    evf_error err;
    evf_writer *writer = NULL;
    const evf_write_options options = {sizeof options, .width = WIDTH, .height = HEIGHT};
    assert_ok(evf_writer_open(path, &options, &writer, &err));
    assert_ok(evf_writer_write(writer, &events, NULL, &err));
    assert_ok(evf_writer_commit(writer, NULL, &err));
    evf_writer_close(writer);
}

static evf_config *configure(const char *const *settings) {
    evf_error err;
    evf_config *config = NULL;
    assert_ok(evf_config_create(&config, &err));
    for (; *settings; settings += 2)
        assert_ok(evf_config_set(config, settings[0], settings[1], &err));
    return config;
}

static evf_windows *open_windows(evf_reader *reader, const evf_config *config) {
    evf_error err;
    const evf_fields fields = evf_fields_of(&events);
    const evf_event_source source = {sizeof source, reader, reader ? NULL : &fields, .width = WIDTH,
                                     .height = HEIGHT};
    evf_windows *windows = NULL;
    assert_ok(evf_windows_open(&source, config, NULL, NULL, &windows, &err));
    return windows;
}

static void assert_sorted_part(const evf_events *found, size_t first, size_t count) {
    assert_int_equal(found->count, count);
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = sorted[first + i].row;
        if (found->t[i] != times[row] || found->x[i] != xs[row] || found->y[i] != ys[row] ||
            found->p[i] != ps[row])
            fail_msg("position %zu differs", first + i);
    }
}

static void check_windows_by_count(evf_reader *reader) {
    enum {
        LENGTH = 9001,
        STRIDE = 21845
    };
    evf_config *config =
        configure((const char *const[]){"window-events", "9001", "stride-events", "21845", NULL});
    evf_windows *windows = open_windows(reader, config);
    const uint64_t count = evf_windows_describe(windows).count;
    assert_int_equal(count, (EVENTS - LENGTH) / STRIDE + 1);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t index = i * 7 % count;
        size_t end = 0;
        evf_event_batch batch = {.ends = &end, .count = 1};
        evf_error err;
        assert_ok(evf_windows_read_events(windows, &index, 0, NULL, &batch, &err));
        assert_sorted_part(&batch.events, (size_t)index * STRIDE, LENGTH);
        evf_events_free(&batch.events);
    }
    evf_windows_close(windows);
    evf_config_destroy(config);
}

static const char *const counting[] = {
    "representation", "event_counts", "window-ms", "9", "stride-ms", "4",
    "width",          "16",           "height",    "8", NULL};

static void assert_counts(const int16_t *found, int64_t start) {
    int16_t expected[CELLS] = {0};
    for (size_t i = 0; i < EVENTS; i++)
        if (times[i] >= start && times[i] < start + 9000)
            expected[((ps[i] > 0) * HEIGHT + ys[i]) * WIDTH + xs[i]]++;
    assert_memory_equal(found, expected, sizeof expected);
}

static void check_windows_by_time(evf_reader *reader) {
    static int16_t found[32][CELLS];
    evf_config *config = configure(counting);
    evf_windows *windows = open_windows(reader, config);
    const size_t count = (size_t)evf_windows_describe(windows).count;
    assert_int_equal(count, (sorted[EVENTS - 1].t - sorted[0].t - 9000) / 4000 + 1);
    evf_error err;
    assert_ok(evf_windows_read(windows, NULL, count, 0, &(evf_context){.threads = 3}, found, &err));
    for (size_t i = 0; i < count; i++)
        assert_counts(found[i], sorted[0].t + 4000 * (int64_t)i);
    evf_windows_close(windows);
    evf_config_destroy(config);
}

static void files_and_memory_give_the_sorted_events(void **state) {
    (void)state;
    for (int disorder = 0; disorder < DISORDERS; disorder++) {
        evf_error err;
        evf_reader *reader = NULL;
        write_recording(disorder, "a.dat");
        assert_ok(evf_reader_open("a.dat", NULL, NULL, &reader, &err));
        check_windows_by_count(reader);
        check_windows_by_time(reader);
        evf_reader_close(reader);
        check_windows_by_count(NULL);
    }
}

static void check_running_maximum(const char *path) {
    evf_error err;
    evf_reader *reader = NULL;
    evf_index *index = NULL;
    evf_timeline *timeline = NULL;
    assert_ok(evf_reader_open(path, NULL, NULL, &reader, &err));
    assert_ok(evf_index_open(&(evf_event_source){.reader = reader},
                             &(evf_index_options){.rule = EVF_RUNNING_MAXIMUM}, NULL, &index,
                             &err));
    assert_ok(evf_timeline_create(index, &timeline, &err));
    int64_t latest = INT64_MIN, found = 0;
    uint64_t raised = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        raised += times[i] < latest;
        latest = times[i] < latest ? latest : times[i];
        assert_ok(timeline->ops->time_at(timeline, i, &found, &err));
        assert_int_equal(found, latest);
    }
    assert_int_equal(index->oddities.retimed + timeline->oddities.retimed, raised);
    evf_timeline_destroy(timeline);
    evf_index_close(index);
    evf_reader_close(reader);
}

/* The three formats give a block's times in parts, by rows, and at once. */
static void raised_times_are_the_running_maximum(void **state) {
    (void)state;
    static const char *const paths[] = {"b.dat", "raised.npy", "b.csv"};
    for (int disorder = 0; disorder < DISORDERS; disorder++)
        for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
            write_recording(disorder, paths[i]);
            check_running_maximum(paths[i]);
        }
}

static void live_windows_wait_for_stragglers(void **state) {
    (void)state;
    write_recording(1, "a.dat");
    evf_error err;
    evf_config *config = configure(counting);
    evf_live *live = NULL;
    assert_ok(evf_live_open(config, NULL, NULL, &live, &err));
    uint64_t seed = 1;
    int64_t start = sorted[0].t;
    for (size_t first = 0; first < EVENTS;) {
        size_t count = 100 + random_below(&seed, 3000);
        count = count < EVENTS - first ? count : EVENTS - first;
        const evf_events part = {times + first, xs + first, ys + first, ps + first, count};
        assert_ok(evf_live_push(live, &part, NULL, &err));
        if ((first += count) == EVENTS)
            assert_ok(evf_live_flush(live, &err));
        for (; evf_live_ready(live) > 0; start += 4000) {
            int16_t found[CELLS];
            evf_time_range span;
            assert_ok(evf_live_take(live, NULL, &span, found, NULL, &err));
            assert_true(span.start == start && span.end == start + 9000);
            assert_counts(found, start);
        }
    }
    assert_int_equal(evf_live_describe(live).count, 15);
    evf_live_close(live);
    evf_config_destroy(config);
}

static void a_team_writes_every_window(void **state) {
    (void)state;
    enum {
        WINDOWS = 15
    };
    write_recording(1, "a.dat");
    evf_error err;
    evf_config *config = configure(counting);
    const evf_sequence sequences[] = {{.events_path = "a.dat", .out_dir = "a.npy"},
                                      {.events_path = "none.dat", .out_dir = "b.npy"},
                                      {.events_path = "a.dat", .out_dir = "c.h5"}};
    static evf_report reports[3];
    assert_ok(evf_tensors_run(config, NULL, sequences, 3, NULL, &(evf_context){.threads = 4},
                              reports, &err));
    assert_true(reports[0].outcome == EVF_OUTCOME_WRITTEN &&
                reports[1].outcome == EVF_OUTCOME_FAILED &&
                reports[2].outcome == EVF_OUTCOME_WRITTEN);
    static int16_t found[WINDOWS][CELLS];
    evf_file file;
    assert_ok(evf_file_open(&file, "a.npy", &err));
    assert_ok(evf_file_read(&file, file.size - sizeof found, found, sizeof found, &err));
    evf_file_close(&file);
    for (int64_t i = 0; i < WINDOWS; i++)
        assert_counts(found[i], sorted[0].t + 4000 * i);
    evf_config_destroy(config);
}

/* A caller's events that change under the engine must not lead it out of a tensor. */
static void events_that_fall_out_of_order_are_refused(void **state) {
    (void)state;
    write_recording(0, "a.dat");
    evf_config *config = configure(
        (const char *const[]){"representation", "e2vid_voxel_grid", "window-events", "1000", NULL});
    evf_windows *windows = open_windows(NULL, config);
    times[500] = INT64_MAX;
    float found[5 * HEIGHT * WIDTH];
    assert_int_equal(evf_windows_read(windows, NULL, 1, 0, NULL, found, NULL), EVF_INVALID);
    evf_windows_close(windows);
    evf_config_destroy(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(files_and_memory_give_the_sorted_events),
                                       cmocka_unit_test(raised_times_are_the_running_maximum),
                                       cmocka_unit_test(live_windows_wait_for_stragglers),
                                       cmocka_unit_test(a_team_writes_every_window),
                                       cmocka_unit_test(events_that_fall_out_of_order_are_refused)};
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}

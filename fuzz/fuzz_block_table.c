/* A recording with an altered block table whose checksum is right, as a forged index would be. Its
 * events may be wrong, but no read may leave its memory. An input is EDITS edits, each the place of
 * a byte of the table and a mask to flip in it, and then the recording. */
#include "core/util.h"
#include "support.h"
#include "windows/timeline.h"

enum {
    EDITS = 8,
    /* The table starts with its checksum and its key. */
    FIRST_EDITED = 2 * sizeof(uint64_t)
};

static const evf_context context = {.threads = 1};

static void walk_timeline(evf_reader *reader, evf_time_rule rule) {
    evf_index *index = NULL;
    evf_timeline *timeline = NULL;
    evf_view_request rest = {.needs_times = true, .earliest = INT64_MIN, .latest = INT64_MAX};
    evf_status status = evf_index_open(&(evf_event_source){.reader = reader},
                                       &(evf_index_options){.rule = rule}, &context, &index, NULL);
    if (status == EVF_OK && (status = evf_timeline_create(index, &timeline, NULL)) == EVF_OK)
        rest.stop = EVF_MIN(index->count, (uint64_t)FUZZ_BATCH);
    while (status == EVF_OK && rest.first < rest.stop) {
        int64_t t = 0;
        uint64_t position = 0;
        evf_chunk chunk;
        if ((status = timeline->ops->time_at(timeline, rest.first, &t, NULL)) == EVF_OK &&
            (status = timeline->ops->position_of(timeline, t, &position, NULL)) == EVF_OK)
            status = evf_timeline_next(timeline, &rest, &chunk, NULL);
    }
    evf_timeline_destroy(timeline);
    evf_index_close(index);
}

static void read_all_ways(evf_reader *reader) {
    const evf_block_table *table = NULL;
    FUZZ_CHECK(evf_reader_table(reader, true, &context, &table, NULL) == EVF_OK || !table);
    if (!table || table->event_count > FUZZ_MAX_EVENTS)
        return;
    const evf_time_range range = {1, INT64_MAX};
    for (int way = 0; way < 4; way++) {
        const evf_read_options options = {
            .struct_size = sizeof options, .range = way & 1 ? &range : NULL, .sort = way & 2};
        evf_events events;
        if (evf_reader_read(reader, &options, &context, &events, NULL) == EVF_OK)
            evf_events_free(&events);
    }
    fuzz_stream(reader, &context, NULL);
    evf_trigger *triggers = NULL;
    size_t count = 0;
    if (evf_reader_triggers(reader, NULL, &context, &triggers, &count, NULL) == EVF_OK)
        evf_free(triggers);
    walk_timeline(reader, EVF_RUNNING_MAXIMUM);
    walk_timeline(reader, EVF_SORTED_TIMES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < (size_t)2 * EDITS)
        return 0;
    const fuzz_file file = fuzz_file_of(data + (size_t)2 * EDITS, size - (size_t)2 * EDITS);
    evf_reader *first = NULL, *second = NULL;
    void *table = NULL;
    size_t table_size = 0;
    if (evf_reader_open(file.path, NULL, &context, &first, NULL) == EVF_OK &&
        fuzz_stream(first, &context, NULL) < FUZZ_MAX_EVENTS &&
        evf_reader_export_table(first, &context, &table, &table_size, NULL) == EVF_OK &&
        evf_reader_open(file.path, NULL, &context, &second, NULL) == EVF_OK) {
        uint8_t *bytes = table;
        for (size_t i = 0; i < EDITS; i++)
            bytes[FIRST_EDITED + data[2 * i] % (table_size - FIRST_EDITED)] ^= data[2 * i + 1];
        evf_store64(bytes, evf_hash(bytes + sizeof(uint64_t), table_size - sizeof(uint64_t), 0));
        if (evf_reader_import_table(second, table, table_size, NULL) == EVF_OK)
            read_all_ways(second);
    }
    evf_free(table);
    evf_reader_close(first);
    evf_reader_close(second);
    fuzz_file_close(&file);
    return 0;
}

/* Every row of the dispatch table, at every level that this machine runs, against its scalar twin.
 * A row's `try_` function runs the kernel on random input and notes all that it gives. Inputs have
 * their exact size on the heap, so that the sanitizers see a step past either end. */
#include <stdio.h>
#include <stdlib.h>

#include "codec/chunk_format.h"
#include "codec/shuffle.h"
#include "codec/zstd_block.h"
#include "core/descent.h"
#include "core/kernel_table.h"
#include "formats/columns/record_kernels.h"
#include "formats/packets/aedat3_kernel.h"
#include "formats/text/rows.h"
#include "formats/words/kernel.h"
#include "loader/row_shuffle.h"
#include "represent/stacks/stack_kernels.h"
#include "represent/stacks/tile_lists.h"
#include "represent/unpack.h"
#include "represent/voxels/small_sums.h"
#include "represent/voxels/spread.h"
#include "stages/pack.h"
#include "support.h"

enum {
    ROUNDS = 400,
    MOST = 700,
    SIDE = 9,
    PLANE = SIDE * SIDE
};

static uint64_t seed, digest;
static void *held[16];
static size_t held_count;

static uint32_t below(uint32_t limit) {
    return random_below(&seed, limit);
}

/* Often below the width of a vector, or 0. */
static size_t some_count(void) {
    return below(below(2) ? 70 : MOST);
}

static void note(uint64_t value) {
    digest += value;
    digest = random_next(&digest);
}

static void note_bytes(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        note(((const uint8_t *)bytes)[i]);
}

/* Lives until the end of the round. */
static void *zeros(size_t size) {
    assert_true(held_count < sizeof held / sizeof *held);
    return held[held_count++] = calloc(EVF_MAX(size, (size_t)1), 1);
}

static void *noise(size_t size) {
    uint8_t *bytes = zeros(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random_next(&seed);
    return bytes;
}

/* One byte in about 1, 2, 4 ... 512 is not 0. */
static uint8_t *sparse_bytes(size_t size) {
    uint8_t *bytes = zeros(size);
    const uint32_t gap = 1U << below(10);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(below(gap) ? 0 : 1 + below(below(2) ? 3 : 255));
    return bytes;
}

static evf_events columns(size_t count) {
    return (evf_events){zeros(8 * count), zeros(2 * count), zeros(2 * count), zeros(count), count};
}

static void note_events(const evf_events *events, size_t count) {
    note(count);
    note_bytes(events->t, 8 * count);
    note_bytes(events->x, 2 * count);
    note_bytes(events->y, 2 * count);
    note_bytes(events->p, count);
}

/* In order and on the sensor, but for one event in half of the rounds. */
static evf_events some_events(uint32_t width, uint32_t height) {
    const evf_events events = columns(some_count());
    for (size_t i = 0; i < events.count; i++) {
        events.t[i] = ((int64_t)i / 3 - 9) * ((int64_t)1 << 31);
        events.x[i] = (uint16_t)below(width);
        events.y[i] = (uint16_t)below(height);
        events.p[i] = (int8_t)((int)below(3) - 1);
    }
    const size_t odd = below(2 * (uint32_t)events.count + 1);
    if (odd < events.count) {
        events.t[odd] -= (int64_t)1 << below(60);
        events.p[odd] = (int8_t)random_next(&seed);
        events.x[odd] = (uint16_t)(below(2) ? width : events.x[odd] | below(2) << 15);
        events.y[odd] = (uint16_t)(below(2) ? height : events.y[odd] | below(2) << 15);
    }
    return events;
}

static void try_evf_list_nonzero(void) {
    const size_t count = below(20) ? some_count() : below(40000);
    uint32_t *indices = zeros(4 * (count + EVF_NONZERO_SLACK));
    const size_t found = EVF_KERNEL(evf_list_nonzero)(sparse_bytes(count), count, 5, indices);
    note_bytes(indices, 4 * found);
}

static void try_evf_take_lines(void) {
    enum {
        LINES = 400
    };
    const size_t size = (size_t)LINES * EVF_LINE_CELLS;
    uint32_t lines[LINES];
    size_t count = 0;
    for (uint32_t line = below(LINES + 40); line < LINES; line += 1 + below(3))
        lines[count++] = line;
    uint8_t *cells = sparse_bytes(size), *values = zeros(size + EVF_NONZERO_SLACK);
    uint32_t *indices = zeros(4 * (size + EVF_NONZERO_SLACK));
    const size_t found = EVF_KERNEL(evf_take_lines)(cells, lines, count, 77, indices, values);
    note_bytes(indices, 4 * found);
    note_bytes(values, found);
    note_bytes(cells, size);
}

/* They have room for `count` cells from the index 9 on. */
static evf_tokens some_tokens(size_t count) {
    const size_t room = count + EVF_TOKEN_SLACK;
    return (evf_tokens){9,
                        3,
                        2,
                        zeros(8 * room),
                        zeros(4 * room),
                        zeros(4 * room),
                        zeros(4 * (size_t)EVF_HUFFMAN_SYMBOLS)};
}

static void note_tokens(const evf_tokens *tokens, size_t count) {
    note(tokens->position);
    note(tokens->literal_count);
    note_bytes(tokens->literals, 8 * (count + EVF_TOKEN_SLACK));
    note_bytes(tokens->run_places, 4 * (size_t)tokens->run_count);
    note_bytes(tokens->run_matches, 4 * (size_t)tokens->run_count);
    note_bytes(tokens->value_counts, 4 * (size_t)EVF_HUFFMAN_SYMBOLS);
}

static void try_evf_tokenize(void) {
    const size_t count = some_count();
    uint32_t *indices = zeros(4 * count), next = 9;
    for (size_t i = 0; i < count; i++)
        next = (indices[i] = next + below(1U << below(8))) + 1;
    evf_tokens tokens = some_tokens(count);
    EVF_KERNEL(evf_tokenize)
    (&tokens, indices, below(4) ? sparse_bytes(count) : noise(count), count);
    note_tokens(&tokens, count);
}

static void try_evf_tokenize_dense(void) {
    const size_t count = below(10) ? some_count() : EVF_DENSE_CELLS;
    const uint8_t *cells = below(8) ? sparse_bytes(count) : noise(count);
    evf_tokens tokens = some_tokens(count);
    EVF_KERNEL(evf_tokenize_dense)(&tokens, cells, count, 9 + below(12));
    note_tokens(&tokens, count);
}

/* As a decoder finds it: each code starts where the extra bits of the one before it end. */
static uint32_t length_of(const uint8_t *extra_bits, unsigned code, uint32_t extra) {
    uint32_t length = extra & ((1U << extra_bits[code]) - 1);
    for (unsigned lower = 0; lower < code; lower++)
        length += 1U << extra_bits[lower];
    return length;
}

static evf_zstd_sequence *some_sequences(size_t count) {
    const size_t room = count + EVF_TOKEN_SLACK;
    uint32_t *places = zeros(4 * room), *matches = noise(4 * room);
    const uint32_t most_bits = below(2) ? 18 : 1 + below(10);
    for (size_t i = 0; i < count; i++) {
        places[i + 1] = places[i] + below(1U << below(most_bits));
        matches[i] = below(1U << below(most_bits));
    }
    evf_zstd_sequence *sequences = zeros(room * sizeof *sequences);
    EVF_KERNEL(evf_code_runs)(places, matches, count, sequences);
    for (size_t i = 0; i < count; i++) {
        const evf_zstd_sequence coded = sequences[i];
        const unsigned code = evf_literal_code_of(coded), bits = evf_literal_extra_bits[code];
        assert_int_equal(length_of(evf_literal_extra_bits, code, coded.extra),
                         places[i + 1] - places[i]);
        assert_int_equal(
            length_of(evf_match_extra_bits, evf_match_code_of(coded), coded.extra >> bits),
            matches[i]);
        assert_int_equal(coded.codes >> 16, bits + evf_match_extra_bits[evf_match_code_of(coded)]);
    }
    return sequences;
}

static void try_evf_code_runs(void) {
    const size_t count = some_count();
    note_bytes(some_sequences(count), count * sizeof(evf_zstd_sequence));
}

static void try_evf_write_literals(void) {
    const size_t count = some_count();
    uint8_t *literals = sparse_bytes(count), *out = zeros(evf_block_bound(count, 0));
    const uint8_t highest = below(2) ? 63 : 255;
    /* Counts that belie the literals give them long codes. */
    uint32_t counts[EVF_HUFFMAN_SYMBOLS] = {1, 1};
    for (size_t i = 0; i < count; i++)
        counts[literals[i] &= highest] = 1U << below(14);
    evf_huffman_table table;
    evf_huffman_build(&table, counts);
    note_bytes(out, (size_t)(EVF_KERNEL(evf_write_literals)(&table, literals, count, out) - out));
}

static void try_evf_write_sequences(void) {
    const size_t count = 1 + some_count();
    const evf_zstd_sequence *sequences = some_sequences(count);
    evf_block_tables tables;
    evf_block_tables_build(&tables, (uint32_t[EVF_HUFFMAN_SYMBOLS]){1, 1}, sequences, count);
    uint8_t *out = zeros(evf_block_bound(0, count));
    const uint8_t *end = EVF_KERNEL(evf_write_sequences)(
        &tables.literal_lengths, &tables.match_lengths, sequences, count, out);
    note_bytes(out, (size_t)(end - out));
}

static void try_join(evf_join_bytes_kernel *join, size_t count, size_t planes_of_byte) {
    const size_t item_size = 1 + below(below(2) ? 8 : EVF_BIT_TILE_MAX_ITEM);
    const size_t stride = count / planes_of_byte + below(3);
    uint8_t *out = zeros(count * item_size);
    join(noise(stride * item_size * planes_of_byte), stride, item_size, count, out);
    note_bytes(out, count * item_size);
}

static void try_evf_join_bytes(void) {
    try_join(EVF_KERNEL(evf_join_bytes), some_count(), 1);
}

static void try_evf_join_bits(void) {
    try_join(EVF_KERNEL(evf_join_bits), below(2) ? EVF_BIT_TILE : 8 + 8 * below(32), 8);
}

static uint64_t evt2_word(size_t place) {
    static const uint32_t types[] = {EVT2_OFF, EVT2_ON, EVT2_TIME_HIGH, EVT2_TRIGGER, 0xE};
    const uint32_t type = place < 2 ? EVT2_TIME_HIGH : types[below(below(16) ? 2 : 5)];
    return type << 28 | (type == EVT2_TIME_HIGH && below(9) ? (uint32_t)place : below(1U << 28));
}

static uint64_t evt3_word(size_t place) {
    static const uint32_t common[] = {EVT3_ADDR_X, EVT3_ADDR_X, EVT3_ADDR_Y, EVT3_TIME_LOW};
    static const uint32_t group[] = {EVT3_VECT_BASE_X, EVT3_VECT_12, EVT3_VECT_12, EVT3_VECT_8};
    if (place / 200 == 1) /* The widest twin takes only long runs of these. */
        return (uint32_t)(place % 200 < 70 ? EVT3_ADDR_Y : common[below(4)]) << 12 | below(1 << 12);
    if (below(50) == 0)
        return below(2) ? below(1 << 16) : EVT3_TIME_HIGH << 12 | place / 200;
    const uint32_t type = place % 256 % 45 < 8 ? group[place % 256 % 45 % 4] : common[below(4)];
    return type << 12 | below(1 << 12);
}

static uint64_t dat2_word(size_t place) {
    const uint64_t data = below(below(900) ? 1U << 29 : UINT32_MAX);
    return data << 32 | (below(200) ? place : below(UINT32_MAX));
}

static uint8_t *some_words(const evf_word_codec *codec, uint64_t word(size_t), size_t count) {
    uint8_t *words = zeros(count * codec->word_size);
    for (size_t i = 0; i < count; i++)
        memcpy(words + i * codec->word_size, &(uint64_t){word(i)}, codec->word_size);
    return words;
}

/* Twins may stop at different words, so these go through the loops that finish their work. */
static void try_decode(const evf_word_codec *codec, uint64_t word(size_t)) {
    const size_t count = some_count();
    const evf_word_format format = {.codec = codec, .time_offset = below(1000)};
    evf_word_state state = evf_words_start(&format);
    evf_word_output out = {.room = below(3 * MOST)};
    out.events = columns(out.room);
    out.events.count = 0;
    const evf_events all = out.events;
    out.events.t = below(2) ? all.t : NULL;
    note(evf_words_decode(&format, &state, some_words(codec, word, count), count, &out));
    note_events(&all, out.events.count);
    const uint64_t rest[] = {state.epoch,       state.high,          state.low,      state.row,
                             state.base,        state.base_polarity, state.has_base, out.dropped,
                             out.trigger_count, out.invalid};
    note_bytes(rest, sizeof rest);
}

static void try_count(const evf_word_codec *codec, uint64_t word(size_t)) {
    const size_t count = some_count();
    const evf_word_counts counted =
        evf_words_summarise(codec, some_words(codec, word, count), count).counts;
    const uint64_t fields[] = {counted.events,   counted.triggers,    counted.min_high,
                               counted.max_high, counted.has_vectors, counted.invalid};
    note_bytes(fields, sizeof fields);
}

#define TRY_WORDS(name)                                                                            \
    static void try_evf_##name##_decode(void) {                                                    \
        try_decode(&evf_##name##_codec, name##_word);                                              \
    }                                                                                              \
    static void try_evf_##name##_count(void) {                                                     \
        try_count(&evf_##name##_codec, name##_word);                                               \
    }
TRY_WORDS(evt2)
TRY_WORDS(evt3)
TRY_WORDS(dat2)

static uint64_t aedat3_record(size_t EVF_UNUSED(place)) {
    return (uint64_t)below(UINT32_MAX) << 32 | below(UINT32_MAX) | (below(300) > 0);
}

static void try_evf_aedat3_decode(void) {
    const size_t count = some_count();
    const evf_events all = columns(count);
    const evf_events to = {below(4) ? all.t : NULL, below(4) ? all.x : NULL,
                           below(4) ? all.y : NULL, below(4) ? all.p : NULL, count};
    const uint8_t *records = some_words(&evf_dat2_codec, aedat3_record, count);
    note(EVF_KERNEL(evf_aedat3_decode)(records, (int64_t)below(9) << 31, &to));
    note_events(&all, count);
}

static uint64_t steady_evt3_word(size_t place) {
    if (below(4) > 0)
        return (uint32_t)(below(2) ? EVT3_ADDR_X : EVT3_VECT_12) << 12 | below(1 << 12);
    if (below(4) == 0)
        return EVT3_TIME_HIGH << 12 | (below(100) ? 7 : below(1 << 12));
    return EVT3_TIME_LOW << 12 | (9 + place / 4 - (below(40) ? 0 : below(9))) % (1 << 12);
}

static void try_evf_evt3_steady(void) {
    const size_t count = some_count();
    const uint8_t *words = some_words(&evf_evt3_codec, steady_evt3_word, count);
    note(EVF_KERNEL(evf_evt3_steady)(7, below(11), words, count));
}

static evf_text some_text(size_t lines) {
    static const char *const odd_lines[] = {"\n", "# note\n", " 1,2,3,0\r\n", "1,70000,3,1\n"};
    char *start = zeros(48 * lines + 1 + EVF_TEXT_PADDING), *end = start;
    for (size_t i = 0; i < lines; i++) {
        const unsigned t = below(1U << below(32)), x = below(2000), y = below(200), p = below(2);
        end += below(150) ? snprintf(end, 48, "%u,%u,%u,%u\n", t, x, y, p)
                          : snprintf(end, 48, "%s", odd_lines[below(4)]);
    }
    *end = '\n';
    return (evf_text){start, end};
}

static void try_evf_text_count(void) {
    const evf_text_counts counts = EVF_KERNEL(evf_text_count)(some_text(some_count()));
    note_bytes(&counts, sizeof counts);
}

static void try_evf_text_parse_plain(void) {
    const evf_text_layout layout = {.separator = ',',
                                    .column_count = 4,
                                    .filled_columns = 4,
                                    .roles = {EVF_ROLE_T, EVF_ROLE_X, EVF_ROLE_Y, EVF_ROLE_P},
                                    .mark = '.',
                                    .gap = ","};
    const evf_events out = columns(some_count());
    evf_text rest = some_text(out.count);
    note_events(&out, EVF_KERNEL(evf_text_parse_plain)(&layout, &rest, &out, 0));
    note((uint64_t)(rest.end - rest.start));
}

static void try_evf_widen(void) {
    const evf_number type = {below(2) ? 'i' : 'u', false, 1U << below(4)};
    const size_t count = some_count(), stride = type.size + below(2) * below(9);
    int64_t *wide = zeros(8 * count);
    EVF_KERNEL(evf_widen)(type, noise(stride * count), stride, count, wide);
    note_bytes(wide, 8 * count);
}

static void try_evf_narrow(void) {
    const evf_events events = columns(some_count());
    for (size_t i = 0; i < events.count; i++)
        events.t[i] = below(500) ? below(1 << 16) : (int64_t)((uint64_t)1 << below(64));
    note(EVF_KERNEL(evf_narrow)(events.t, events.count, events.x));
    note_events(&events, events.count);
}

static void try_evf_sign_of_bytes(void) {
    const evf_events events = some_events(1, 1);
    int8_t *signs = zeros(events.count);
    note(EVF_KERNEL(evf_sign_of_bytes)(events.p, events.count, below(4) ? -1 : 0, signs));
    note_bytes(signs, events.count);
}

static void try_evf_pack(void) {
    const size_t count = some_count(), size = below(3) ? 1 + below(2) : 8;
    uint8_t *alive = sparse_bytes(count), *from = noise(count * size);
    const bool mostly = below(2);
    for (size_t i = 0; i < count; i++)
        alive[i] = (alive[i] != 0) != mostly;
    uint8_t *to = below(2) ? from : zeros(count * size);
    note_bytes(to, size * EVF_KERNEL(evf_pack)(to, from, alive, count, size));
}

static void try_evf_find_hits(void) {
    const uint32_t width = 2 + below(INT16_MAX - 1), height = 2 + below(2000);
    const uint32_t shift = below(2);
    const evf_hit_rule rule = {width, height, shift, width >> shift, 7 | EVF_HIT_NEGATIVE, 900};
    const evf_events events = some_events(width, height);
    uint32_t *hits = zeros(4 * (events.count + EVF_STACK_SLACK));
    size_t count = 0;
    note(EVF_KERNEL(evf_find_hits)(&rule, &events, hits, &count));
    note_bytes(hits, 4 * count);
}

static void try_evf_find_descent(void) {
    const evf_events events = some_events(1, 1);
    note(EVF_KERNEL(evf_find_descent)(events.t, events.count));
}

static void try_evf_shorten_rising(void) {
    const evf_events events = columns(some_count());
    const int64_t origin = (int64_t)(random_next(&seed) >> 2) - INT64_MAX / 4;
    for (size_t i = 0; i < events.count; i++)
        events.t[i] = origin + (int64_t)i * 90;
    const size_t odd = below(2 * (uint32_t)events.count + 1);
    if (odd < events.count)
        events.t[odd] += below(2) ? -91 : (int64_t)1 << (16 + below(40));
    const bool rises = EVF_KERNEL(evf_shorten_rising)(events.t, events.count, origin, events.x);
    assert_int_equal(rises, odd >= events.count);
    note_bytes(events.x, rises ? 2 * events.count : 0);
}

static void try_evf_list_by_tile(void) {
    enum {
        TILES = 40,
        LIMIT = 100,
        ROOM = LIMIT + EVF_TILE_SLACK
    };
    const size_t count = below(10) ? some_count() : EVF_TILE_BATCH;
    const bool has_signs = below(2);
    const uint32_t spread = 1 + below(TILES);
    uint32_t *hits = zeros(4 * count);
    for (size_t i = 0; i < count; i++) {
        hits[i] = below(spread) * 7 % TILES * EVF_TILE_CELLS;
        hits[i] += below(EVF_TILE_CELLS);
        hits[i] |= has_signs && below(2) ? EVF_HIT_NEGATIVE : 0;
    }
    uint16_t *room = zeros(sizeof *room * TILES * ROOM), full[TILES];
    evf_tile_list lists[TILES];
    for (size_t tile = 0; tile < TILES; tile++)
        lists[tile] =
            (evf_tile_list){room + tile * ROOM + below(LIMIT), room + tile * ROOM + LIMIT};
    const size_t full_count = EVF_KERNEL(evf_list_by_tile)(hits, count, has_signs, lists, full);
    size_t reached = 0;
    for (size_t tile = 0; tile < TILES; tile++) {
        note_bytes(room + tile * ROOM, 2 * (size_t)(lists[tile].end - (room + tile * ROOM)));
        reached += lists[tile].end >= lists[tile].limit;
    }
    assert_int_equal(full_count, reached);
    for (size_t i = 0; i < full_count; i++)
        assert_true(lists[full[i]].end >= lists[full[i]].limit);
}

static void try_evf_in_order(void) {
    const evf_events events = some_events(1, 1);
    note(EVF_KERNEL(evf_in_order)(events.t, events.count));
}

static void try_evf_locate(void) {
    evf_slice_shape shape = {.width = 1 + below(65535)};
    shape.height = 1 + below(300);
    shape.channels = 1 + below(4);
    const evf_events events = some_events(shape.width, shape.height);
    uint32_t *cells = zeros(4 * events.count);
    note(EVF_KERNEL(evf_locate)(&events, &shape, cells));
    note_bytes(cells, 4 * events.count);
}

static void try_evf_unpack(void) {
    const evf_events to = columns(some_count());
    evf_small_records records = {NULL, EVF_PACKED_BYTES + below(4), 0, 8, 10, 12, false, false};
    if (below(2))
        records = (evf_small_records){NULL, records.stride, 4, 0, 2, 12, false, false};
    records.first = noise(to.count * records.stride);
    records.signed_coordinates = below(2);
    records.signed_polarity = below(2);
    EVF_KERNEL(evf_unpack)(&records, &to);
    note_events(&to, to.count);
}

static evf_hit_block some_hits(void) {
    const evf_events events = some_events(1, 1);
    uint32_t *cells = zeros(4 * (events.count + EVF_LOOK_AHEAD));
    for (size_t i = 0; i < events.count; i++) {
        cells[i] = below(PLANE);
        events.t[i] = 1000 + (int64_t)i;
    }
    return (evf_hit_block){cells, events.t, events.p, events.count};
}

static const evf_ramp ramp = {1000, 3, 7, 7 * MOST + 3, {-1, 1}};

static void try_evf_add_tent(void) {
    const evf_hit_block hits = some_hits();
    double *sums = zeros(PLANE * sizeof *sums);
    EVF_KERNEL(evf_add_tent)(&hits, &(evf_tent){1000, 5, below(5 * MOST), 5L * MOST}, sums);
    note_bytes(sums, PLANE * sizeof *sums);
}

static void try_evf_add_ramp(void) {
    const evf_hit_block hits = some_hits();
    evf_bin_pair *sums = zeros(PLANE * sizeof *sums);
    EVF_KERNEL(evf_add_ramp)(&hits, &ramp, sums);
    note_bytes(sums, PLANE * sizeof *sums);
}

static float *some_floats(size_t count) {
    float *values = zeros(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = below(5) ? (float)below(97 * (SIDE + 6)) / 97 - 3 : 0;
    return values;
}

static evf_corners *some_corners(size_t count) {
    evf_corners *corners = zeros(sizeof *corners);
    const evf_point *points = (const evf_point *)some_floats(2 * count);
    note(
        EVF_KERNEL(evf_find_corners)(points, 0, count, &(evf_slice_shape){SIDE, SIDE, 1}, corners));
    return corners;
}

static void try_evf_find_corners(void) {
    const size_t count = some_count();
    evf_corners *corners = some_corners(count);
    for (size_t i = 0; i < 4 * count; i++)
        note((uint64_t)(int64_t)corners->shares[i / 4][i % 4]);
    note_bytes(corners->first, 4 * count);
}

static void try_evf_add_corners(void) {
    const size_t margin = SIDE + 1, size = (PLANE + 2 * margin) * sizeof(evf_bin_pair);
    const evf_hit_block hits = some_hits();
    const evf_events events = {(int64_t *)hits.t, NULL, NULL, (int8_t *)hits.p, hits.count};
    evf_bin_pair *sums = zeros(size);
    EVF_KERNEL(evf_add_corners)(some_corners(hits.count), &events, &ramp, SIDE, sums + margin);
    note_bytes(sums, size);
}

static void try_evf_shift_bins(void) {
    const size_t count = some_count();
    evf_bin_pair *sums = zeros(count * sizeof *sums);
    for (size_t i = 0; i < count; i++) {
        sums[i].earlier = below(UINT32_MAX);
        sums[i].later = below(1000);
    }
    float *cells = zeros(count * sizeof *cells);
    EVF_KERNEL(evf_shift_bins)(sums, count, 1.0 / 7, cells);
    note_bytes(sums, count * sizeof *sums);
    note_bytes(cells, count * sizeof *cells);
}

static void try_evf_shift_small_bins(void) {
    const size_t count = some_count();
    evf_small_pair *sums = noise(count * sizeof *sums);
    float *cells = zeros(count * sizeof *cells);
    EVF_KERNEL(evf_shift_small_bins)(sums, count, 1.0 / 7, cells);
    note_bytes(sums, count * sizeof *sums);
    note_bytes(cells, count * sizeof *cells);
}

static void try_evf_spread_block(void) {
    const size_t count = some_count(), size = 64 * sizeof(evf_spread_sums);
    evf_corners *corners = zeros(sizeof *corners);
    for (size_t i = 0; i < count; i++) {
        corners->first[i] = (int32_t)below(PLANE);
        for (size_t corner = 0; corner < 4; corner++)
            corners->shares[i][corner] = (float)below(1 << 24);
    }
    const float *planes[EVF_SPREAD_BINS];
    for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++)
        planes[bin] = some_floats(count);
    evf_spread_sums *sums = zeros(size);
    EVF_KERNEL(evf_spread_block)(corners, planes, count, SIDE, (evf_spread_ring){sums, 63});
    note_bytes(sums, size);
}

static void try_evf_take_spread(void) {
    const size_t count = some_count(), bins = 1 + below(EVF_SPREAD_BINS);
    evf_spread_sums *sums = zeros(count * sizeof *sums);
    float *cells = zeros(bins * count * sizeof *cells), *planes[EVF_SPREAD_BINS] = {0};
    for (size_t i = 0; i < count * EVF_SPREAD_BINS; i++)
        sums[i / EVF_SPREAD_BINS].bins[i % EVF_SPREAD_BINS] = (double)below(1 << 30) - (1 << 29);
    for (size_t bin = 0; bin < bins; bin++)
        planes[bin] = cells + bin * count;
    EVF_KERNEL(evf_take_spread)(sums, count, 0.3, planes, bins);
    note_bytes(cells, bins * count * sizeof *cells);
    note_bytes(sums, count * sizeof *sums);
}

static void try_evf_add_moments(void) {
    const size_t count = some_count();
    evf_moments moments = {.nonzero = 3};
    EVF_KERNEL(evf_add_moments)(some_floats(count), count, &moments);
    note_bytes(&moments, sizeof moments);
}

static void try_evf_standardize(void) {
    const size_t count = some_count();
    float *cells = some_floats(count);
    EVF_KERNEL(evf_standardize)(cells, count, 0.3F, 1.7F);
    note_bytes(cells, count * sizeof *cells);
}

static void try_evf_shuffle_rows(void) {
    static const int32_t rows[] = {2, -1, 0};
    const uint32_t width = EVF_STEP_BYTES + below(200), pace = 30 + below(170);
    const size_t size = EVF_COUNT_OF(rows) * width;
    int32_t *sources = zeros(width * sizeof *sources);
    for (uint32_t x = 0; x < width; x++)
        sources[x] = x * pace / 100 < width ? (int32_t)(width - 1 - x * pace / 100) : -1;
    evf_shuffle_step *steps = zeros(evf_shuffle_step_count(width) * sizeof *steps);
    assert_true(evf_plan_row_shuffle(sources, width, steps));
    uint8_t *out = zeros(size);
    EVF_KERNEL(evf_shuffle_rows)(steps, width, noise(size), rows, EVF_COUNT_OF(rows), out);
    note_bytes(out, size);
}

static uint64_t digest_of(void try(void), uint64_t round) {
    seed = round;
    digest = 0;
    try();
    while (held_count > 0)
        free(held[--held_count]);
    return digest;
}

static void compare_levels(void try(void)) {
    bool varies = false;
    uint64_t previous = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        assert_true(evf_cpu_choose_level(EVF_LEVEL_SCALAR));
        const uint64_t expected = digest_of(try, round);
        for (evf_level level = EVF_LEVEL_SCALAR + 1; level < EVF_LEVELS; level++)
            if (evf_cpu_choose_level(level) && digest_of(try, round) != expected)
                fail_msg("%s differs from the scalar twin in round %u", evf_simd_level(), round);
        varies |= round > 0 && expected != previous;
        previous = expected;
    }
    assert_true(varies);
}

#define DEFINE_TEST(name, ...)                                                                     \
    static void name##_agrees(void **state) {                                                      \
        (void)state;                                                                               \
        compare_levels(try_##name);                                                                \
    }
EVF_ALL_KERNELS(DEFINE_TEST)

#define LIST_TEST(name, ...) cmocka_unit_test(name##_agrees),

int main(void) {
    const struct CMUnitTest tests[] = {EVF_ALL_KERNELS(LIST_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

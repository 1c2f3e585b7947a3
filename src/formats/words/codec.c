#include <inttypes.h>

#include "core/cpu.h"
#include "core/memory.h"
#include "formats/words/kernel.h"

enum {
    TILE_EVENTS = 1024,
    SKIMMED_TAIL_WORDS = 32,
    /* A busy block may have a single TIME_HIGH. Counting in pieces shows roughly where it is, so
     * that few words have to be searched one by one. */
    COUNTED_WORDS = 2048,
    SEARCHED_WORDS = 128, /* Such a piece is then narrowed down to this many. */
    /* Where the vector loop stops, the scalar decoder takes this many words. */
    DETOUR_WORDS = 8,
    /* A growing output makes room for the worst case of this many words at a time. */
    PIECE_WORDS = 2048
};

static bool has_enough(const evf_word_output *out) {
    return out->enough > 0 && out->events.count >= out->enough;
}

static size_t decode_all_columns(const evf_word_format *format, evf_word_state *state,
                                 const uint8_t *words, size_t count, evf_word_output *out) {
    const evf_word_codec *codec = format->codec;
    if (!codec->decode_common)
        return codec->decode(format, state, words, count, out);
    evf_word_decoder *fast = codec->decode_common[evf_cpu_level()];
    size_t done = 0;
    while (done < count) {
        done += fast(format, state, words + done * codec->word_size, count - done, out);
        if (has_enough(out))
            break;
        const size_t detour = EVF_MIN(count - done, (size_t)DETOUR_WORDS);
        const size_t taken =
            codec->decode(format, state, words + done * codec->word_size, detour, out);
        done += taken;
        if (taken < detour)
            break;
    }
    return done;
}

/* Unwanted columns go to a tile that stays in the cache, so one kernel serves every choice. */
static size_t decode_some_columns(const evf_word_format *format, evf_word_state *state,
                                  const uint8_t *words, size_t count, evf_word_output *out) {
    int64_t t[TILE_EVENTS];
    uint16_t x[TILE_EVENTS];
    uint16_t y[TILE_EVENTS];
    int8_t p[TILE_EVENTS];
    evf_events wanted = out->events;
    const size_t room = out->room, enough = out->enough, stop = enough ? enough : SIZE_MAX;
    size_t done = 0;
    out->skips_times = !wanted.t;
    for (size_t taken = 1; taken > 0 && done < count && wanted.count < stop; done += taken) {
        const evf_events rest = evf_events_view(&wanted, wanted.count, 0);
        out->events = (evf_events){rest.t ? rest.t : t, rest.x ? rest.x : x, rest.y ? rest.y : y,
                                   rest.p ? rest.p : p, 0};
        out->room = EVF_MIN(room - wanted.count, (size_t)TILE_EVENTS);
        out->enough = EVF_MIN(stop - wanted.count, (size_t)TILE_EVENTS - EVF_WORD_MARGIN);
        taken = decode_all_columns(format, state, words + done * format->codec->word_size,
                                   count - done, out);
        wanted.count += out->events.count;
    }
    out->events = wanted;
    out->room = room;
    out->enough = enough;
    out->skips_times = false;
    return done;
}

size_t evf_words_decode(const evf_word_format *format, evf_word_state *state, const uint8_t *words,
                        size_t count, evf_word_output *out) {
    const evf_events *columns = &out->events;
    if (columns->t && columns->x && columns->y && columns->p)
        return decode_all_columns(format, state, words, count, out);
    return decode_some_columns(format, state, words, count, out);
}

evf_status evf_word_output_reserve(evf_word_output *out, size_t events, size_t triggers,
                                   evf_error *err) {
    EVF_TRY(evf_reserve(&out->triggers, &out->trigger_room, out->trigger_count + triggers,
                        sizeof *out->triggers, err));
    const size_t needed = out->events.count + events;
    if (needed <= out->room)
        return EVF_OK;
    evf_events larger;
    EVF_TRY(evf_events_allocate(&larger, EVF_MAX(needed, 2 * out->room), EVF_COLUMNS_ALL, err));
    evf_events_copy(&larger, &out->events);
    out->room = larger.count;
    larger.count = out->events.count;
    evf_events_free(&out->events);
    out->events = larger;
    return EVF_OK;
}

evf_status evf_words_decode_all(const evf_word_format *format, evf_word_state *state,
                                const uint8_t *words, size_t count, evf_word_output *out,
                                size_t *done, evf_error *err) {
    const evf_word_codec *codec = format->codec;
    for (*done = 0; *done < count && !out->invalid;) {
        const size_t piece = EVF_MIN(count - *done, (size_t)PIECE_WORDS);
        EVF_TRY(evf_word_output_reserve(out, piece * codec->max_events, piece, err));
        *done += evf_words_decode(format, state, words + *done * codec->word_size, piece, out);
    }
    return EVF_OK;
}

/* Adds to `counts`, and returns whether any of these words sets `high`. */
static bool count_piece(const evf_word_codec *codec, const uint8_t *words, size_t count,
                        evf_word_counts *counts) {
    const evf_word_counts before = *counts;
    counts->min_high = UINT32_MAX;
    counts->max_high = 0;
    size_t done = 0;
    if (codec->count_common)
        done = codec->count_common[evf_cpu_level()](words, count, counts);
    codec->count(words + done * codec->word_size, count - done, counts);
    const bool sets_high = counts->min_high <= counts->max_high;
    counts->min_high = EVF_MIN(counts->min_high, before.min_high);
    counts->max_high = EVF_MAX(counts->max_high, before.max_high);
    return sets_high;
}

static bool holds_wanted(const evf_word_codec *codec, const uint8_t *words, size_t first,
                         bool wants_vectors) {
    evf_word_counts counts = EVF_NO_WORD_COUNTS;
    const bool sets_high =
        count_piece(codec, words + first * codec->word_size, SEARCHED_WORDS, &counts);
    return wants_vectors ? counts.has_vectors : sets_high;
}

/* Moves a range's ends towards the outermost of its vector words, or of those that set `high`. */
static void tighten(const evf_word_codec *codec, const uint8_t *words, bool wants_vectors,
                    size_t *first, size_t *end) {
    while (*first + SEARCHED_WORDS < *end && !holds_wanted(codec, words, *first, wants_vectors))
        *first += SEARCHED_WORDS;
    while (*first + SEARCHED_WORDS < *end &&
           !holds_wanted(codec, words, *end - SEARCHED_WORDS, wants_vectors))
        *end -= SEARCHED_WORDS;
}

/* The words that set `high`, of which there is at least one, all lie in [first, end). */
static void summarise_clock(const evf_word_codec *codec, const uint8_t *words, size_t first,
                            size_t end, evf_word_summary *summary) {
    const size_t size = codec->word_size;
    while (!codec->read_high(words + first * size, &summary->first_high))
        first++;
    uint32_t high = 0;
    while (!codec->read_high(words + (end - 1) * size, &high))
        end--;
    /* Nearly always, the values lie too close together for a wrap, and only the last counts. */
    const bool may_wrap = summary->counts.max_high - summary->counts.min_high >= codec->wrap_fall;
    for (size_t i = may_wrap ? first : end - 1; i < end; i++)
        if (codec->read_high(words + i * size, &high))
            evf_word_set_high(codec, &summary->last, high);
}

evf_word_summary evf_words_summarise(const evf_word_codec *codec, const uint8_t *words,
                                     size_t count) {
    evf_word_summary summary = {.counts = EVF_NO_WORD_COUNTS, .vectors_first = count};
    size_t first = count;
    size_t end = 0;
    for (size_t done = 0; done < count; done += COUNTED_WORDS) {
        const size_t piece = EVF_MIN(count - done, (size_t)COUNTED_WORDS);
        summary.counts.has_vectors = false;
        if (count_piece(codec, words + done * codec->word_size, piece, &summary.counts)) {
            first = EVF_MIN(first, done);
            end = done + piece;
        }
        if (summary.counts.has_vectors) {
            summary.vectors_first = EVF_MIN(summary.vectors_first, done);
            summary.vectors_end = done + piece;
        }
    }
    summary.counts.has_vectors = summary.vectors_end > 0;
    tighten(codec, words, false, &first, &end);
    tighten(codec, words, true, &summary.vectors_first, &summary.vectors_end);
    if (first < end)
        summarise_clock(codec, words, first, end, &summary);
    if (codec->summarise)
        codec->summarise(words, count, &summary);
    return summary;
}

bool evf_words_compose(const evf_word_codec *codec, const evf_word_summary *summary,
                       evf_word_state *state) {
    if (!state->has_high || summary->counts.invalid)
        return false;
    if (codec->compose && !codec->compose(summary, state))
        return false;
    if (summary->last.has_high) {
        evf_word_set_high(codec, state, summary->first_high);
        state->epoch += summary->last.epoch;
        state->high = summary->last.high;
    }
    return true;
}

bool evf_words_skim(const evf_word_format *format, evf_word_state *state, const uint8_t *words,
                    size_t count, evf_word_counts *counts, int64_t times[2]) {
    const evf_word_codec *codec = format->codec;
    if (!codec->times_rise || count < SKIMMED_TAIL_WORDS ||
        !codec->times_rise(*state, words, count))
        return false;
    const size_t body_words = count - SKIMMED_TAIL_WORDS;
    const evf_word_summary body = evf_words_summarise(codec, words, body_words);
    evf_word_state own = *state;
    if (!evf_words_compose(codec, &body, &own))
        return false;
    int64_t t[SKIMMED_TAIL_WORDS * EVF_MAX_WORD_EVENTS];
    evf_word_output tail = {.events = {.t = t}, .room = EVF_COUNT_OF(t)};
    evf_words_decode(format, &own, words + body_words * codec->word_size, SKIMMED_TAIL_WORDS,
                     &tail);
    if (tail.events.count == 0 || tail.dropped || tail.invalid)
        return false;
    times[1] = t[tail.events.count - 1];
    evf_words_decode(format, state, words, count,
                     &(evf_word_output){.events = {.t = t}, .room = EVF_MAX_WORD_EVENTS});
    times[0] = t[0];
    counts->events = body.counts.events + tail.events.count;
    counts->triggers = body.counts.triggers + tail.trigger_count;
    *state = own;
    return true;
}

void evf_words_warn(const evf_context *context, const char *name, uint64_t dropped,
                    uint64_t tail_bytes) {
    if (dropped)
        evf_warn(context,
                 "%s: dropped %" PRIu64 " event(s) that come before the words that would give "
                 "their time or place",
                 name, dropped);
    if (tail_bytes)
        evf_warn(context,
                 "%s: truncated: cut off in mid-word; the last %" PRIu64 " byte(s) are ignored",
                 name, tail_bytes);
}

evf_status evf_words_fail_invalid(const char *name, uint64_t offset, evf_error *err) {
    return evf_fail(err, EVF_CORRUPT,
                    "%s: byte %" PRIu64 ": the polarity is neither 0 nor 1; the data is corrupt, "
                    "or not DAT",
                    name, offset);
}

/* Decoders for streams of fixed-size words. They know no files: a word's meaning depends only on
 * a small state, so decoding may stop and resume at any word. */
#pragma once

#include "core/util.h"

enum {
    EVF_MAX_WORD_BYTES = 8,
    EVF_MAX_WORD_EVENTS = 32,
    EVF_WORD_MARGIN = 128
};

/* The decoder's state after the words so far. It is plain data, which block tables store. */
typedef struct {
    uint64_t epoch; /* The time at which `high` is 0. Unsigned, so that overflow is defined. */
    uint32_t high;  /* The latest TIME_HIGH value, or the latest record's stored time. */
    uint16_t low;   /* The fields from here to `base_polarity` are used by EVT3 alone. */
    uint16_t row;
    uint16_t base;
    uint8_t base_polarity;
    uint8_t has_high;
    uint8_t has_row;
    uint8_t has_base;
} evf_word_state;

typedef struct {
    evf_events events; /* Decoders append here. */
    /* The capacity of the columns. The places past events.count may be overwritten. */
    size_t room;
    /* Unless this is 0, decoding may stop once the columns hold this many events. The vector loops
     * cannot fill the last EVF_WORD_MARGIN places, and the scalar one is several times slower. */
    size_t enough;
    bool skips_times; /* Nobody reads the column t, so a decoder need not write it. */
    evf_trigger *triggers;
    size_t trigger_count; /* This goes on counting past trigger_room. */
    size_t trigger_room;
    uint64_t dropped; /* Events that came before the words that give their time or place. */
    uint64_t lost;    /* Events that were given EVF_LOST_COORDINATE. */
    /* AEDAT 3.1's records of events that are marked as invalid. Those that their packet counts as
     * valid are also in `dropped`. */
    uint64_t unmarked;
    bool invalid; /* Decoding stopped at a record whose polarity is neither 0 nor 1. */
} evf_word_output;

/* What one pass over some words finds without knowing the state before them. */
typedef struct {
    uint64_t events;
    uint64_t triggers;
    uint32_t min_high; /* This is above max_high if no word sets `high`. */
    uint32_t max_high;
    bool has_vectors; /* There is a VECT_BASE_X, VECT_12 or VECT_8 word of EVT3. */
    bool invalid;
} evf_word_counts;

#define EVF_NO_WORD_COUNTS ((evf_word_counts){.min_high = UINT32_MAX})

/* The effect of a block of words on whatever state comes before it. */
typedef struct {
    evf_word_counts counts;
    uint32_t first_high;
    size_t vectors_first; /* No word outside [this, vectors_end) is a vector or a base. */
    size_t vectors_end;
    /* The fields of the state that the block sets. `epoch` is an increment, and so is `base` unless
     * `has_base` is set. */
    evf_word_state last;
    bool has_low;
    /* The first TIME_HIGH clears `low`, if it differs from the `high` before the block. */
    bool first_high_clears_low;
    bool needs_base; /* A vector word comes before any base. */
} evf_word_summary;

typedef struct evf_word_codec evf_word_codec;

typedef struct {
    const evf_word_codec *codec;
    int64_t time_offset;
    bool shift_time;
    /* In an AEDAT 2.0 file of several cameras, only the addresses that have `camera` in these bits
     * are read. */
    uint32_t camera_bits;
    uint32_t camera;
} evf_word_format;

/* Decodes words into all four columns, and returns how many words it consumed. */
typedef size_t evf_word_decoder(const evf_word_format *format, evf_word_state *state,
                                const uint8_t *words, size_t count, evf_word_output *out);
/* Adds up to 65,535 words to `counts`, and returns how many it covered. */
typedef size_t evf_word_counter(const uint8_t *words, size_t count, evf_word_counts *counts);

struct evf_word_codec {
    size_t word_size;
    size_t max_events;  /* The most events that one word can hold. */
    uint32_t wrap_fall; /* If `high` falls by this much or more, the clock has wrapped. */
    uint64_t period;    /* Each wrap adds this to the epoch. */

    /* The scalar decoder, which defines the format. It stops only at a word that is invalid or
     * whose events do not fit. */
    evf_word_decoder *decode;
    /* Optional. Faster decoders of the common words, one for each level of vector instructions.
     * They stop wherever `decode` has to take over. */
    evf_word_decoder *const *decode_common;

    /* Without `count`, blocks are counted by decoding them in order. */
    evf_word_counter *count;
    /* Optional. Faster counters, one for each level. They may leave the last words to `count`. */
    evf_word_counter *const *count_common;
    /* Returns whether this word sets `high`, and gives its value. */
    bool (*read_high)(const uint8_t *word, uint32_t *high);
    /* Optional. These do the part of evf_words_summarise and evf_words_compose that concerns the
     * state other than the clock. */
    void (*summarise)(const uint8_t *words, size_t count, evf_word_summary *summary);
    bool (*compose)(const evf_word_summary *summary, evf_word_state *state);
    /* Optional. Returns true only if no event of these words has an earlier time than the one
     * before. */
    bool (*times_rise)(evf_word_state state, const uint8_t *words, size_t count);
};

extern const evf_word_codec evf_evt2_codec, evf_evt21_little_codec, evf_evt21_legacy_codec,
    evf_evt3_codec, evf_dat1_codec, evf_dat2_codec, evf_dat_trigger_codec, evf_dvs128_codec,
    evf_davis_codec, evf_dvs640_codec, evf_nmnist_codec, evf_bs2_codec;

static inline evf_word_state evf_words_start(const evf_word_format *format) {
    return (evf_word_state){.epoch = (uint64_t)format->time_offset};
}

/* Decodes until the words end, one is invalid, or the next one's events do not fit; returns the
 * words consumed. Any of the columns may be NULL. */
size_t evf_words_decode(const evf_word_format *format, evf_word_state *state, const uint8_t *words,
                        size_t count, evf_word_output *out);

/* Grows the columns and the triggers of `out`, which has all four columns or none, so that this
 * many more fit. The owner frees them. */
evf_status evf_word_output_reserve(evf_word_output *out, size_t events, size_t triggers,
                                   evf_error *err);

/* Works like evf_words_decode, but grows `out` as it needs. `*done` counts the words consumed, and
 * is short of `count` only at an invalid word. */
evf_status evf_words_decode_all(const evf_word_format *format, evf_word_state *state,
                                const uint8_t *words, size_t count, evf_word_output *out,
                                size_t *done, evf_error *err);

/* Summarises a block of words. The codec must have `count`. */
evf_word_summary evf_words_summarise(const evf_word_codec *codec, const uint8_t *words,
                                     size_t count);

/* Moves `state` past a summarised block. Returns false, and changes nothing, when the block may
 * hold words that are dropped or invalid: it has to be decoded then. */
bool evf_words_compose(const evf_word_codec *codec, const evf_word_summary *summary,
                       evf_word_state *state);

/* Moves `state` past a block without decoding its middle, and gives the times of its first and last
 * event. It returns false, and changes nothing, unless it can tell that no event is dropped and
 * that all lie between those times. In `counts` it sets only `events` and `triggers`. */
bool evf_words_skim(const evf_word_format *format, evf_word_state *state, const uint8_t *words,
                    size_t count, evf_word_counts *counts, int64_t times[2]);

/* Warns of `dropped` events, and of `tail_bytes` after the last whole word, unless they are 0. */
void evf_words_warn(const evf_context *context, const char *name, uint64_t dropped,
                    uint64_t tail_bytes);
evf_status evf_words_fail_invalid(const char *name, uint64_t offset, evf_error *err);

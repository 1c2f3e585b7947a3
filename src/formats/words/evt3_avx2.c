/* EVT3, eight words a step. The order of row, time and column words is close to random, so a
 * branch for each word is mostly mispredicted; here rows and times spread to the words after them
 * by shuffles, and another shuffle keeps the columns. */
#include "formats/words/avx2.h"

enum {
    /* A step may be followed by a vector group, whose last store of eight may start at its last
     * event. */
    STEP_ROOM = 8 + 32 + 8,
    STEP_WORDS = 8 + 4
};

/* The decoder's state, with each value in every lane. */
typedef struct {
    const evf_lane_tables *lanes;
    evf_events events;
    __m256i origin; /* The time at which low is 0. */
    __m128i row;
    __m128i low;
    bool gives_times;
} registers;

/* Bytes 0 to 3 of the result mark the ADDR_X words, the ADDR_Y words, the TIME_LOW words, and
 * those that need other handling. A repeat of the current TIME_HIGH is none of them. */
static inline uint32_t classify(const uint8_t *words, __m256i current_high) {
    const __m256i classes =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(2, 0, 1, 4, 4, 4, 3, 0, 4, 0, 4, 0, 0, 0, 0, 0));
    const __m256i wanted = _mm256_setr_epi64x(0x0101010101010101, 0x0202020202020202,
                                              0x0303030303030303, 0x0404040404040404);
    const __m256i word = _mm256_broadcastsi128_si256(load128(words));
    const __m256i type =
        _mm256_srli_epi16(_mm256_or_si256(word, _mm256_cmpeq_epi16(word, current_high)), 12);
    const __m256i found = _mm256_shuffle_epi8(classes, _mm256_packus_epi16(type, type));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, wanted));
}

/* Gives each lane the latest chosen value, starting from `*latest`, which it updates. */
static inline __m128i spread_values(const registers *self, __m128i values, uint32_t chosen,
                                    __m128i *latest) {
    const __m128i control = load128(self->lanes->spread16[chosen]);
    const __m128i spread = _mm_blendv_epi8(_mm_shuffle_epi8(values, control), *latest, control);
    *latest = _mm_shuffle_epi8(spread, _mm_set1_epi16(0x0F0E));
    return spread;
}

static inline void store_times(int64_t *to, __m256i origin, __m128i lows) {
    store256(to, _mm256_add_epi64(origin, _mm256_cvtepu16_epi64(lows)));
    store256(to + 4, _mm256_add_epi64(origin, _mm256_cvtepu16_epi64(_mm_srli_si128(lows, 8))));
}

EVF_ALWAYS_INLINE void decode_step(registers *self, const uint8_t *words, uint32_t classes) {
    const __m128i word = load128(words);
    const __m128i address = _mm_and_si128(word, _mm_set1_epi16(EVT_MAX_COORDINATE));
    const __m128i payload = _mm_and_si128(word, _mm_set1_epi16(0xFFF));
    const __m128i rows = spread_values(self, address, classes >> 8 & 255, &self->row);
    const __m128i lows = spread_values(self, payload, classes >> 16 & 255, &self->low);
    const __m128i pack = load128(self->lanes->pack16[classes & 255]);
    const __m128i column = _mm_shuffle_epi8(payload, pack);
    const __m128i x = _mm_and_si128(column, _mm_set1_epi16(EVT_MAX_COORDINATE));
    evf_events *to = &self->events;
    if (self->gives_times)
        store_times(to->t + to->count, self->origin, _mm_shuffle_epi8(lows, pack));
    store128(to->x + to->count, x);
    store128(to->y + to->count, _mm_shuffle_epi8(rows, pack));
    store_polarities(to->p + to->count, _mm_cmpeq_epi16(column, x));
    to->count += count_bits(classes & 255);
}

/* Takes VECT_BASE_X, VECT_12, VECT_12, VECT_8, which is how sensors send vectors. */
EVF_ALWAYS_INLINE bool decode_group(registers *self, const uint8_t *words, evf_word_state *state) {
    const uint64_t group = evf_load64(words);
    if ((group & 0xF000F000F000F000U) != 0x5000400040003000U)
        return false;
    const uint32_t base = group & EVT_MAX_COORDINATE;
    const uint32_t mask =
        (uint32_t)((group >> 16 & 0xFFF) | (group >> 20 & 0xFFF000) | (group >> 24 & 0xFF000000));
    state->base = (uint16_t)(base + 32);
    state->base_polarity = group >> 11 & 1;
    state->has_base = true;

    evf_events *to = &self->events;
    size_t end = to->count;
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        const uint32_t part = mask >> shift & 255;
        const __m128i offsets = _mm_cvtepu8_epi16(load64(self->lanes->pack[part]));
        store128(to->x + end, _mm_add_epi16(offsets, _mm_set1_epi16((short)(base + shift))));
        end += count_bits(part);
    }
    const __m128i darker = _mm_set1_epi16((short)(state->base_polarity - 1));
    do {
        if (self->gives_times)
            store_times(to->t + to->count, self->origin, self->low);
        store128(to->y + to->count, self->row);
        store_polarities(to->p + to->count, darker);
        to->count += 8;
    } while (to->count < end);
    to->count = end;
    return true;
}

EVF_ALWAYS_INLINE size_t decode_steps(evf_word_state *state, const uint8_t *words, size_t count,
                                      evf_word_output *out, bool gives_times) {
    const __m256i current_high = _mm256_set1_epi16((short)(EVT3_TIME_HIGH << 12 | state->high));
    registers self = {evf_lanes(),
                      out->events,
                      _mm256_set1_epi64x((int64_t)(state->epoch + (state->high << EVT3_LOW_BITS))),
                      _mm_set1_epi16((short)state->row),
                      _mm_set1_epi16((short)state->low),
                      gives_times};
    const size_t last_start = out->room - STEP_ROOM;
    size_t done = 0;
    while (done <= count - STEP_WORDS && self.events.count <= last_start) {
        const uint32_t classes = classify(words + 2 * done, current_high);
        if (__builtin_expect(classes >> 24 == 0, true)) {
            decode_step(&self, words + 2 * done, classes);
            done += 8;
            continue;
        }
        const uint32_t plain = (uint32_t)__builtin_ctz(classes >> 24);
        decode_step(&self, words + 2 * done, classes & ((1U << plain) - 1) * 0x010101);
        done += plain;
        if (!decode_group(&self, words + 2 * done, state))
            break;
        done += 4;
    }
    state->row = (uint16_t)_mm_cvtsi128_si32(self.row);
    state->low = (uint16_t)_mm_cvtsi128_si32(self.low);
    out->events.count = self.events.count;
    return done;
}

size_t evf_evt3_decode_avx2(const evf_word_format *EVF_UNUSED(format), evf_word_state *state,
                            const uint8_t *words, size_t count, evf_word_output *out) {
    if (!state->has_row || count < STEP_WORDS || !evf_word_fits(out, STEP_ROOM))
        return 0;
    return out->skips_times ? decode_steps(state, words, count, out, false)
                            : decode_steps(state, words, count, out, true);
}

static inline __m256i has_type(__m256i types, short type) {
    return _mm256_cmpeq_epi16(types, _mm256_set1_epi16(type));
}

/* Counts the set bits in each 64-bit lane. */
static inline __m256i count_lane_bits(__m256i bits) {
    const __m256i counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    const __m256i low = _mm256_shuffle_epi8(counts, _mm256_and_si256(bits, nibble));
    const __m256i high =
        _mm256_shuffle_epi8(counts, _mm256_and_si256(_mm256_srli_epi16(bits, 4), nibble));
    return _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

size_t evf_evt3_count_avx2(const uint8_t *words, size_t count, evf_word_counts *counts) {
    __m256i events = _mm256_setzero_si256();
    __m256i triggers = events;
    __m256i vectors = events;
    __m256i highest = events;
    /* As signed numbers, TIME_HIGH words are the smallest of all. */
    __m256i lowest = events;
    size_t done = 0;
    for (; count - done >= 16; done += 16) {
        const __m256i word = load256(words + 2 * done);
        const __m256i type = _mm256_srli_epi16(word, 12);
        const __m256i mask = _mm256_or_si256(_mm256_srli_epi16(has_type(type, EVT3_VECT_12), 4),
                                             _mm256_srli_epi16(has_type(type, EVT3_VECT_8), 8));
        const __m256i single = _mm256_srli_epi16(has_type(type, EVT3_ADDR_X), 15);
        events = _mm256_add_epi64(
            events, count_lane_bits(_mm256_or_si256(_mm256_and_si256(word, mask), single)));
        triggers = _mm256_sub_epi16(triggers, has_type(type, EVT3_TRIGGER));
        vectors = _mm256_or_si256(vectors, _mm256_or_si256(mask, has_type(type, EVT3_VECT_BASE_X)));
        lowest = _mm256_min_epi16(lowest, word);
        highest = _mm256_max_epu16(highest, _mm256_and_si256(word, has_type(type, EVT3_TIME_HIGH)));
    }
    uint64_t sums[4];
    uint16_t lanes[3][16];
    store256(sums, events);
    store256(lanes[0], triggers);
    store256(lanes[1], lowest);
    store256(lanes[2], highest);
    counts->events += sums[0] + sums[1] + sums[2] + sums[3];
    counts->has_vectors |= !_mm256_testz_si256(vectors, vectors);
    for (size_t i = 0; i < 16; i++) {
        counts->triggers += lanes[0][i];
        if (lanes[2][i]) {
            evf_note_time_high(counts, lanes[1][i] & EVT3_MAX_HIGH);
            evf_note_time_high(counts, lanes[2][i] & EVT3_MAX_HIGH);
        }
    }
    return done;
}

/* No TIME_LOW has fallen as long as each one equals the maximum of those up to it. */
size_t evf_evt3_steady_avx2(uint32_t high, uint32_t low, const uint8_t *words, size_t count) {
    const __m256i current_high = _mm256_set1_epi16((short)(EVT3_TIME_HIGH << 12 | high));
    __m256i latest = _mm256_set1_epi16((short)(EVT3_TIME_LOW << 12 | low));
    size_t done = 0;
    for (; count - done >= 16; done += 16) {
        const __m256i word = load256(words + 2 * done);
        const __m256i type = _mm256_srli_epi16(word, 12);
        const __m256i is_low = has_type(type, EVT3_TIME_LOW);
        __m256i most = _mm256_and_si256(word, is_low);
        most = _mm256_max_epu16(most, _mm256_slli_si256(most, 2));
        most = _mm256_max_epu16(most, _mm256_slli_si256(most, 4));
        most = _mm256_max_epu16(most, _mm256_slli_si256(most, 8));
        const __m256i ends = _mm256_shuffle_epi8(most, _mm256_set1_epi16(0x0F0E));
        const __m256i before =
            _mm256_max_epu16(latest, _mm256_permute2x128_si256(ends, ends, 0x08));
        const __m256i expected =
            _mm256_blendv_epi8(current_high, _mm256_max_epu16(most, before), is_low);
        if (!_mm256_testz_si256(_mm256_xor_si256(word, expected),
                                _mm256_or_si256(is_low, has_type(type, EVT3_TIME_HIGH))))
            break;
        latest = _mm256_max_epu16(
            latest, _mm256_max_epu16(ends, _mm256_permute2x128_si256(ends, ends, 0x01)));
    }
    low = (uint32_t)_mm256_cvtsi256_si32(latest) & 0xFFF;
    return done + evf_evt3_steady_scalar(high, low, words + 2 * done, count - done);
}

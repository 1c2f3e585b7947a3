/* EVT3, 32 words a step. The columns are packed together, and so are the rows and the times; each
 * column then picks its row and time by the number of those that came before it. */
#include "core/lanes_avx512.h"
#include "formats/words/kernel.h"

enum {
    STEP = 32,
    AHEAD = 512, /* The output is prefetched by so many events. */
    /* When a step has a rare word, the AVX2 twin, which can decode vector groups, takes this many
     * words. */
    DETOUR = 128
};

static inline __mmask32 has_type(__m512i types, short type) {
    return _mm512_cmpeq_epi16_mask(types, _mm512_set1_epi16(type));
}

/* Gives the n-th column the last of the `chosen` values before it, or `*latest` if there is none.
 * Then sets `*latest` to the last of them all. */
static inline __m512i pick(__m512i values, __mmask32 chosen, __mmask32 columns, __m512i *latest) {
    /* Among columns and chosen words alone, the n-th column has the place n + those before it. */
    const __m512i places =
        _mm512_maskz_compress_epi16(_pext_u32(columns, columns | chosen), evf_places16());
    const __m512i before =
        _mm512_sub_epi16(places, _mm512_add_epi16(evf_places16(), _mm512_set1_epi16(1)));
    /* Place -1 selects the last lane, which keeps `*latest` if the step has any column. */
    const __m512i packed = _mm512_mask_compress_epi16(*latest, chosen, values);
    *latest =
        _mm512_permutexvar_epi16(_mm512_set1_epi16((short)(evf_count_lanes(chosen) - 1)), packed);
    return _mm512_permutexvar_epi16(before, packed);
}

static inline void store_times(int64_t *to, __m512i origin, __m512i lows) {
    const __m512i first = _mm512_set_epi64(0xF0E, 0xD0C, 0xB0A, 0x908, 0x706, 0x504, 0x302, 0x100);
    for (int i = 0; i < STEP / 8; i++) {
        const __m512i bytes = _mm512_add_epi8(first, _mm512_set1_epi8((char)(16 * i)));
        const __m512i wide = _mm512_maskz_permutexvar_epi8(0x0303030303030303, bytes, lows);
        _mm512_storeu_si512(to + 8 * (size_t)i, _mm512_add_epi64(origin, wide));
    }
}

/* Takes whole steps, up to one with a word that needs other handling. */
EVF_ALWAYS_INLINE size_t decode_plain(evf_word_state *state, const uint8_t *words, size_t count,
                                      evf_word_output *out, bool gives_times) {
    const uint16_t rare_types = 1U << EVT3_VECT_BASE_X | 1U << EVT3_VECT_12 | 1U << EVT3_VECT_8 |
                                1U << EVT3_TIME_HIGH | 1U << EVT3_TRIGGER;
    const __m512i current_high = _mm512_set1_epi16((short)(EVT3_TIME_HIGH << 12 | state->high));
    const __m512i origin =
        _mm512_set1_epi64((int64_t)(state->epoch + (state->high << EVT3_LOW_BITS)));
    const __m512i coordinate = evf_repeat16(EVT_MAX_COORDINATE), one = evf_repeat16(1);
    const __m512i x_type = evf_repeat16(EVT3_ADDR_X), low_type = evf_repeat16(EVT3_TIME_LOW);
    const __m512i low_bits = evf_repeat16(0xFFF), on_bit = evf_repeat16(1 << 11);
    const __m256i on = _mm512_castsi512_si256(evf_repeat16(0x0101)), off = _mm256_set1_epi8(-1);
    __m512i row = _mm512_set1_epi16((short)state->row), low = _mm512_set1_epi16((short)state->low);
    evf_events to = out->events;
    size_t done = 0;
    for (const size_t room = out->room; count - done >= STEP && room - to.count >= STEP;
         done += STEP) {
        const __m512i word = _mm512_loadu_si512(words + 2 * done);
        const __m512i type = _mm512_srli_epi16(word, 12);
        if (_mm512_mask_test_epi16_mask(
                _mm512_cmpneq_epi16_mask(word, current_high),
                _mm512_srlv_epi16(_mm512_set1_epi16((short)rare_types), type), one))
            break;
        const __mmask32 is_x = _mm512_cmpeq_epi16_mask(type, x_type);
        const __m512i column = _mm512_maskz_compress_epi16(is_x, word);
        const __m512i rows =
            pick(_mm512_and_si512(word, coordinate), has_type(type, EVT3_ADDR_Y), is_x, &row);
        evf_prefetch_past(to.x + to.count, AHEAD * sizeof *to.x);
        evf_prefetch_past(to.y + to.count, AHEAD * sizeof *to.y);
        evf_prefetch_past(to.p + to.count, AHEAD * sizeof *to.p);
        _mm512_storeu_si512(to.x + to.count, _mm512_and_si512(column, coordinate));
        _mm512_storeu_si512(to.y + to.count, rows);
        _mm256_storeu_si256(
            (__m256i *)(to.p + to.count),
            _mm256_mask_blend_epi8(_mm512_test_epi16_mask(column, on_bit), off, on));
        if (gives_times)
            store_times(to.t + to.count, origin,
                        pick(_mm512_and_si512(word, low_bits),
                             _mm512_cmpeq_epi16_mask(type, low_type), is_x, &low));
        to.count += evf_count_lanes(is_x);
    }
    state->row = (uint16_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(row));
    state->low = (uint16_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(low));
    /* Without times, the loop has not followed TIME_LOW, so the state takes the last one. */
    for (size_t i = done; !gives_times && i-- > 0;)
        if (evf_load16(words + 2 * i) >> 12 == EVT3_TIME_LOW) {
            state->low = evf_load16(words + 2 * i) & 0xFFF;
            break;
        }
    out->events.count = to.count;
    return done;
}

size_t evf_evt3_decode_avx512(const evf_word_format *format, evf_word_state *state,
                              const uint8_t *words, size_t count, evf_word_output *out) {
    size_t done = 0;
    for (size_t taken = DETOUR; state->has_row && taken > DETOUR / 2; done += taken) {
        done += out->skips_times ? decode_plain(state, words + 2 * done, count - done, out, false)
                                 : decode_plain(state, words + 2 * done, count - done, out, true);
        taken = evf_evt3_decode_avx2(format, state, words + 2 * done,
                                     EVF_MIN(count - done, (size_t)DETOUR), out);
    }
    return done;
}

static inline uint64_t sum_of16(__m512i lanes) {
    return (uint64_t)_mm512_reduce_add_epi32(_mm512_madd_epi16(lanes, _mm512_set1_epi16(1)));
}

size_t evf_evt3_count_avx512(const uint8_t *words, size_t count, evf_word_counts *counts) {
    /* A word has as many events as set bits under its type's mask. A column's mask is the one set
     * bit of its type. A base's mask is a bit that is never set, so it adds no event, but it still
     * shows in `seen` that there are vectors. */
    static const uint16_t event_bits[STEP] = {[EVT3_ADDR_X] = EVT3_ADDR_X << 12,
                                              [EVT3_VECT_BASE_X] = 0x8000,
                                              [EVT3_VECT_12] = 0xFFF,
                                              [EVT3_VECT_8] = 0xFF};
    const __m512i table = _mm512_loadu_si512(event_bits);
    __m512i events = _mm512_setzero_si512(), triggers = events, seen = events;
    /* As signed numbers, TIME_HIGH words are the smallest of all. With their payload inverted, the
     * smallest is the one with the largest time. */
    __m512i lowest = events, lowest_inverted = events;
    size_t done = 0;
    for (; count - done >= STEP; done += STEP) {
        const __m512i word = _mm512_loadu_si512(words + 2 * done);
        const __m512i type = _mm512_srli_epi16(word, 12);
        const __m512i bits = _mm512_permutexvar_epi16(type, table);
        events = _mm512_add_epi16(events, _mm512_popcnt_epi16(_mm512_and_si512(word, bits)));
        triggers = _mm512_mask_add_epi16(triggers, has_type(type, EVT3_TRIGGER), triggers,
                                         _mm512_set1_epi16(1));
        seen = _mm512_or_si512(seen, bits);
        lowest = _mm512_min_epi16(lowest, word);
        lowest_inverted = _mm512_min_epi16(
            lowest_inverted, _mm512_xor_si512(word, _mm512_set1_epi16(EVT3_MAX_HIGH)));
    }
    counts->events += sum_of16(events);
    counts->triggers += sum_of16(triggers);
    counts->has_vectors |=
        _mm512_test_epi16_mask(seen, _mm512_set1_epi16(~(EVT3_ADDR_X << 12))) != 0;
    const __m512i high_type = _mm512_set1_epi16(INT16_MIN);
    const uint16_t least = evf_least_of16(_mm512_xor_si512(lowest, high_type));
    if (least <= EVT3_MAX_HIGH) {
        evf_note_time_high(counts, least);
        evf_note_time_high(
            counts, EVT3_MAX_HIGH - evf_least_of16(_mm512_xor_si512(lowest_inverted, high_type)));
    }
    return done;
}

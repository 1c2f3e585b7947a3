#include "formats/words/neon.h"

/* Splits four records into their times and their data. */
static inline uint32x4x2_t load_records(const uint8_t *records) {
    return vuzpq_u32(vreinterpretq_u32_u8(vld1q_u8(records)),
                     vreinterpretq_u32_u8(vld1q_u8(records + 16)));
}

/* A wrap changes the time's top bit, so such a change ends the call, as does a bad polarity. */
size_t evf_dat2_decode_neon(const evf_word_format *format, evf_word_state *state,
                            const uint8_t *words, size_t count, evf_word_output *out) {
    (void)format;
    const uint64x2_t origin = vdupq_n_u64(state->epoch);
    const uint32x4_t start = vdupq_n_u32(state->high);
    const uint16x8_t coordinate = vdupq_n_u16(DAT_MAX_COORDINATE);
    evf_events to = out->events;
    count = EVF_MIN(count, out->room - to.count);
    size_t done = 0;
    for (; count - done >= 8; done += 8, to.count += 8) {
        const uint32x4x2_t first = load_records(words + 8 * done);
        const uint32x4x2_t second = load_records(words + 8 * done + 32);
        const uint32x4_t changes =
            vorrq_u32(veorq_u32(first.val[0], start), veorq_u32(second.val[0], start));
        const uint32x4_t excess = vshrq_n_u32(vorrq_u32(first.val[1], second.val[1]), 29);
        if (vmaxvq_u32(vsraq_n_u32(excess, changes, 31)))
            break;
        const uint16x8x2_t halves =
            vuzpq_u16(vreinterpretq_u16_u32(first.val[1]), vreinterpretq_u16_u32(second.val[1]));
        const uint16x8_t lower = halves.val[0], upper = halves.val[1];
        store_four_times(to.t + to.count, origin, first.val[0]);
        store_four_times(to.t + to.count + 4, origin, second.val[0]);
        vst1q_u16(to.x + to.count, vandq_u16(lower, coordinate));
        vst1q_u16(to.y + to.count,
                  vandq_u16(vsliq_n_u16(vshrq_n_u16(lower, 14), upper, 2), coordinate));
        store_polarities(to.p + to.count, vcltq_u16(upper, vdupq_n_u16(1 << 12)));
    }
    if (done > 0)
        evf_word_set_high(&evf_dat2_codec, state, evf_load32(words + 8 * (done - 1)));
    out->events.count = to.count;
    return done;
}

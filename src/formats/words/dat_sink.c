#include "formats/words/word_sink.h"

/* Only 32 bits are stored, so a time fits if a reader's unwrapping restores the others. */
static inline evf_status set_time(evf_word_sink *self, int64_t t, evf_error *err) {
    evf_word_state reader = {.epoch = (uint64_t)self->t >> 32 << 32, .high = (uint32_t)self->t};
    evf_word_set_high(&evf_dat2_codec, &reader, (uint32_t)t);
    if (t < 0 || reader.epoch + reader.high != (uint64_t)t) {
        if (t >= 0 && t < self->t)
            return evf_word_sink_fail_backward(self, t, err);
        return evf_word_sink_fail_far(self, t,
                                      "must start within 71 minutes of zero, and be silent for "
                                      "under 35 minutes where its 32-bit clock wraps",
                                      err);
    }
    self->has_time = true;
    self->t = t;
    return evf_word_sink_reserve(self, err);
}

static evf_status put_events(evf_word_sink *self, evf_events in, evf_error *err) {
    for (size_t i = 0; i < in.count; i++) {
        EVF_TRY(set_time(self, in.t[i], err));
        const uint64_t data = (uint64_t)(in.p[i] > 0) << 28 | (uint64_t)in.y[i] << 14 | in.x[i];
        evf_word_sink_put(self, data << 32 | (uint32_t)in.t[i], DAT_RECORD_BYTES);
    }
    return EVF_OK;
}

static evf_status open_sink(evf_sink *sink, evf_error *err) {
    static const evf_word_encoding encoding = {.name = "DAT",
                                               .codec = &evf_dat2_codec,
                                               .max_coordinate = DAT_MAX_COORDINATE,
                                               .put_events = put_events};
    return evf_word_sink_open(sink, &encoding, err);
}

/* A DAT file holds events or triggers, never both. */
const evf_sink_ops evf_dat_sink = {
    .streams = true, .keeps_triggers = false, .open = open_sink, EVF_WORD_SINK_OPS};

#include "formats/words/word_sink.h"

static inline evf_status put_timed(evf_word_sink *self, int64_t t, uint32_t type, uint32_t payload,
                                   evf_error *err) {
    EVF_TRY(evf_word_sink_set_time(self, t, EVT2_LOW_BITS, err));
    evf_word_sink_put(self, type << 28 | (uint32_t)(t & 63) << 22 | payload, 4);
    return EVF_OK;
}

static inline evf_status put_triggers(evf_word_sink *self, int64_t until, evf_error *err) {
    for (const evf_trigger *trigger; (trigger = evf_word_sink_due_trigger(self, until));) {
        EVF_TRY(evf_word_sink_check_channel(self, trigger, err));
        EVF_TRY(put_timed(self, trigger->t, EVT2_TRIGGER,
                          (uint32_t)trigger->channel << 8 | (trigger->level > 0), err));
    }
    return EVF_OK;
}

static evf_status put_events(evf_word_sink *self, evf_events in, evf_error *err) {
    for (size_t i = 0; i < in.count; i++) {
        EVF_TRY(put_triggers(self, in.t[i], err));
        EVF_TRY(put_timed(self, in.t[i], in.p[i] > 0, (uint32_t)in.x[i] << 11 | in.y[i], err));
    }
    return EVF_OK;
}

static evf_status put_end(evf_word_sink *self, evf_error *err) {
    return put_triggers(self, INT64_MAX, err);
}

static evf_status open_sink(evf_sink *sink, evf_error *err) {
    static const evf_word_encoding encoding = {.name = "EVT2",
                                               .codec = &evf_evt2_codec,
                                               .max_coordinate = EVT_MAX_COORDINATE,
                                               .version = "2.0",
                                               .low_bits = EVT2_LOW_BITS,
                                               .max_high = EVT2_MAX_HIGH,
                                               .max_channel = 31,
                                               .put_events = put_events,
                                               .put_end = put_end};
    return evf_word_sink_open(sink, &encoding, err);
}

const evf_sink_ops evf_evt2_sink = {
    .streams = true, .keeps_triggers = true, .open = open_sink, EVF_WORD_SINK_OPS};

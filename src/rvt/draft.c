/* A sequence's output, for callers that compute the windows themselves. */
#include <stdlib.h>

#include "codec/chunk_encoder.h"
#include "core/util.h"
#include "rvt/assembler.h"
#include "rvt/output.h"

struct evf_rvt_draft {
    evf_output *output;
    evf_chunk_encoder *encoder;
    size_t appended;
    bool is_open; /* Until a failure or the commit. */
};

evf_status evf_rvt_draft_open(const evf_rvt_config *config, const evf_rvt_sequence *sequence,
                              const evf_context *context, evf_rvt_draft **draft,
                              evf_rvt_report *report, evf_error *err) {
    *draft = NULL;
    *report = (evf_rvt_report){0};
    evf_rvt_draft *self = calloc(1, sizeof *self);
    if (!self)
        return evf_fail_memory(err);
    evf_status status = evf_output_open(config, sequence, context, &self->output, report, err);
    if (self->output)
        status = evf_chunk_encoder_create(evf_window_bytes(&evf_rvt_draft_plan(self)->layout),
                                          &self->encoder, err);
    self->is_open = true;
    if (self->encoder)
        *draft = self;
    else
        evf_rvt_draft_close(self);
    return status;
}

const evf_rvt_plan *evf_rvt_draft_plan(const evf_rvt_draft *draft) {
    return &draft->output->schedule->plan;
}

evf_status evf_rvt_draft_append(evf_rvt_draft *draft, const void *window, evf_error *err) {
    if (!draft->is_open || draft->appended == evf_rvt_draft_plan(draft)->window_count)
        return evf_fail(err, EVF_INVALID, "%s: takes no more windows", draft->output->out_dir.text);
    draft->is_open = false;
    const uint8_t *chunk = NULL;
    size_t size = 0;
    EVF_TRY(evf_chunk_encoder_add_dense(draft->encoder, window, err));
    EVF_TRY(evf_chunk_encoder_finish(draft->encoder, &chunk, &size, err));
    EVF_TRY(evf_tensor_writer_put(draft->output->writer, draft->appended++, chunk, size, err));
    draft->is_open = true;
    return EVF_OK;
}

evf_status evf_rvt_draft_commit(evf_rvt_draft *draft, evf_rvt_report *report, evf_error *err) {
    if (!draft->is_open || draft->appended < evf_rvt_draft_plan(draft)->window_count)
        return evf_fail(err, EVF_INVALID, "%s: is not ready to be published",
                        draft->output->out_dir.text);
    draft->is_open = false;
    return evf_output_commit(draft->output, report, err);
}

void evf_rvt_draft_close(evf_rvt_draft *draft) {
    if (!draft)
        return;
    evf_output_close(draft->output);
    evf_chunk_encoder_destroy(draft->encoder);
    free(draft);
}

/* Stages on events in memory. */
#include <inttypes.h>

#include "core/util.h"
#include "stages/run.h"

static evf_status run_once(evf_chain_run *run, const evf_events *events,
                           const evf_stages_options *options, const evf_context *context,
                           evf_stages_result *result, evf_error *err) {
    evf_work *work = &run->work;
    run->is_whole_source = true;
    run->with_rows = options->with_rows;
    EVF_TRY(
        evf_chain_begin(run, (evf_draw_key){options->seed, options->epoch, options->window}, err));
    EVF_TRY(evf_chain_pass(run, events, context, err));
    EVF_TRY(evf_work_settle(work, err));
    EVF_TRY(evf_work_own(work, EVF_WORK_ALL, err));
    *result = (evf_stages_result){.events = work->now.events,
                                  .points = (float *)work->now.points,
                                  .rows = work->now.rows,
                                  .changed_columns = work->changed_columns,
                                  .width = run->chain->traits.width,
                                  .height = run->chain->traits.height,
                                  .off_sensor = work->off_sensor};
    work->own = (evf_work_columns){0};
    if (work->off_sensor > 0)
        evf_warn(context, "%" PRIu64 " events outside the sensor were dropped", work->off_sensor);
    return EVF_OK;
}

evf_status evf_stages_apply(const evf_stages *stages, const evf_events *events,
                            const evf_stages_options *options, const evf_context *context,
                            evf_stages_result *result, evf_error *err) {
    evf_stages_options chosen;
    EVF_TRY(evf_copy_options(&chosen, sizeof chosen, options, err));
    const size_t size = result->struct_size;
    if (size < sizeof *result)
        return evf_fail(err, EVF_INVALID, "the result lacks its struct_size; use EVF_OPTIONS");
    *result = (evf_stages_result){0};
    evf_chain *chain = NULL;
    evf_chain_run *run = NULL;
    evf_status status =
        evf_chain_create(stages, chosen.width, chosen.height, chosen.with_points, &chain, err);
    if (status == EVF_OK && chain->count > 0)
        chain->links[chain->count - 1].is_last = false; /* The caller gets pixels and points. */
    if (status == EVF_OK)
        status = evf_chain_run_create(chain, &run, err);
    if (status == EVF_OK)
        status = run_once(run, events, &chosen, context, result, err);
    result->struct_size = size;
    evf_chain_run_destroy(run);
    evf_chain_destroy(chain);
    return status;
}

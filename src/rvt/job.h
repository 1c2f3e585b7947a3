/* One sequence's work, as tasks that any thread can take.
 *
 *   times    decode and repair one block of times       parallel
 *   plan     find the bins of each window that is whole  one at a time, a few microseconds each
 *   windows  decode x, y and p, count, encode and store  parallel
 *
 * Times are decoded once and dropped when their windows are planned; a window is then only a few
 * positions in the file. So memory depends neither on the recording's length nor on a window's.
 *
 * `claim` and `settle` need the caller's lock. `perform` runs without it. */
#ifndef EVF_RVT_JOB_H
#define EVF_RVT_JOB_H

#include "codec/chunk_encoder.h"
#include "rvt/assembler.h"
#include "rvt/output.h"
#include "rvt/timeline.h"

enum {
    EVF_RUN_WINDOWS = 16
};

typedef struct evf_job evf_job;
struct evf_job {
    evf_job *next;
    size_t index; /* Of its sequence. */
    evf_output *output;
    evf_rvt_report *report;
    evf_status status; /* After a failure no task is handed out; the report has the message. */
    unsigned busy;     /* Tasks under way. */

    size_t blocks_claimed;
    size_t blocks_planned;
    size_t lookahead;
    evf_time_block **arrived; /* By index modulo `lookahead`. */
    evf_time_block *idle_blocks;

    bool planning;
    bool plan_is_behind; /* Whole windows are waiting for room in `edges`. */
    evf_timeline timeline;
    evf_rvt_oddities retiming;
    uint64_t *edges; /* A ring, of the windows that are planned and not claimed. */

    size_t windows_planned;
    size_t windows_claimed;
    size_t windows_done;
    uint64_t claimed_up_to; /* The last claimed window's end, as a position. */
    unsigned threads;
};

typedef enum {
    EVF_TASK_TIMES,
    EVF_TASK_PLAN,
    EVF_TASK_WINDOWS
} evf_task_kind;

/* One thread's buffers, which outlive jobs, and its current task. */
typedef struct {
    evf_backend backend;
    unsigned siblings;
    evf_context context;
    evf_assembler *assembler;
    evf_chunk_encoder *encoder;
    evf_row_cursor *cursor;
    size_t cursor_job; /* The index of the job that `cursor` reads. */

    evf_task_kind kind;
    size_t first; /* Block or window. */
    size_t count;
    uint64_t seen;
    evf_time_block *blocks;
    uint64_t edges[EVF_RUN_WINDOWS * (EVF_MAX_STACK_BINS + 1)];
    double seconds[EVF_RVT_STAGES];
    evf_status status;
    evf_error error;
} evf_worker;

void evf_worker_release(evf_worker *worker);

/* Takes over `output`, even when it fails. */
evf_status evf_job_create(evf_output *output, size_t index, evf_rvt_report *report,
                          unsigned threads, evf_job **job, evf_error *err);
void evf_job_destroy(evf_job *job);

/* False when the job has no task now. Windows go out in runs, so that neighbours share decoded
 * chunks; `eager` also takes a short run. */
bool evf_job_claim(evf_job *job, evf_worker *worker, bool eager);
void evf_job_perform(evf_job *job, evf_worker *worker);
void evf_job_settle(evf_job *job, evf_worker *worker);

/* Whether it has succeeded or failed, with no task under way. */
bool evf_job_is_over(const evf_job *job);

/* From 0 to 1. */
double evf_job_fraction(const evf_job *job);

#endif

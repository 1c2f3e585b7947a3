/* Runs many sequences on one team of threads. A thread starts the next sequence only when the open
 * ones have no task for it, so one large sequence and thousands of small ones both fill a machine.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "core/parallel.h"
#include "core/util.h"
#include "rvt/job.h"

static const double progress_interval = 0.1;

typedef struct {
    uint64_t bytes;
    size_t index;
} ranked;

typedef struct {
    const evf_rvt_config *config;
    const evf_rvt_sequence *sequences;
    size_t count;
    evf_rvt_observer observer;
    const evf_context *context;
    evf_rvt_report *reports;
    unsigned threads;
    ranked *order;
    atomic_bool stopping;

    pthread_mutex_t lock; /* Guards what follows, and the jobs. */
    pthread_cond_t changed;
    size_t started;
    evf_job *jobs;
    size_t *ended; /* Indices, as they ended. */
    size_t ended_count;
    double total_weight; /* Without the sequences that needed no work. */
    double ended_weight;
    evf_rvt_progress ended_totals;

    size_t announced; /* These two belong to the calling thread. */
    double next_progress;
} run;

typedef struct {
    evf_worker worker;
    run *owner;
    bool is_caller;
} member;

const char *evf_rvt_outcome_name(evf_rvt_outcome outcome) {
    static const char *const names[] = {"not_run",   "written", "skipped",
                                        "no_labels", "planned", "failed"};
    return (size_t)outcome < EVF_COUNT_OF(names) ? names[outcome] : "unknown";
}

static double weight_of(const run *self, size_t index) {
    return (double)self->sequences[index].input_bytes + 1;
}

static evf_rvt_progress measure_progress(const run *self) {
    evf_rvt_progress progress = self->ended_totals;
    double weight = self->ended_weight;
    for (const evf_job *job = self->jobs; job; job = job->next) {
        const double fraction = evf_job_fraction(job);
        weight += fraction * weight_of(self, job->index);
        progress.events += (uint64_t)(fraction * (double)job->report->events);
        progress.windows += job->windows_done;
    }
    progress.fraction = self->total_weight > 0 ? weight / self->total_weight : 1;
    progress.sequences_done = self->ended_count;
    return progress;
}

/* The calling thread's duties to the user. Needs the lock free. */
static void attend(run *self) {
    if (!self->stopping && evf_check_interrupt(self->context, NULL) != EVF_OK)
        self->stopping = true;
    const double now = evf_seconds_now();
    pthread_mutex_lock(&self->lock);
    const size_t ended_count = self->ended_count;
    const evf_rvt_progress progress = measure_progress(self);
    pthread_mutex_unlock(&self->lock);
    for (; self->announced < ended_count; self->announced++) {
        const size_t index = self->ended[self->announced];
        if (self->observer.finished && self->reports[index].outcome != EVF_RVT_NOT_RUN)
            self->observer.finished(self->observer.user, index, &self->reports[index]);
    }
    if (self->observer.progress && now >= self->next_progress) {
        self->next_progress = now + progress_interval;
        self->observer.progress(self->observer.user, &progress);
    }
}

static bool member_interrupted(void *user) {
    member *m = user;
    if (m->is_caller)
        attend(m->owner);
    return m->owner->stopping;
}

static void member_warn(void *user, const char *message) {
    evf_warn(((member *)user)->owner->context, "%s", message);
}

static void record_outcome(evf_rvt_report *report, evf_status status) {
    if (status != EVF_OK)
        report->outcome = status == EVF_INTERRUPTED ? EVF_RVT_NOT_RUN : EVF_RVT_FAILED;
}

/* Needs the lock. */
static void end_sequence(run *self, size_t index) {
    const evf_rvt_report *report = &self->reports[index];
    self->ended[self->ended_count++] = index;
    if (report->outcome == EVF_RVT_WRITTEN) {
        self->ended_weight += weight_of(self, index);
        self->ended_totals.events += report->events;
        self->ended_totals.windows += report->windows;
    } else {
        self->total_weight -= weight_of(self, index);
    }
}

/* This and the next two are entered with the lock, and drop it while they work. */
static void start_sequence(run *self, evf_worker *worker) {
    /* A format that must be scanned first gets the threads that no other sequence will claim. */
    const size_t unfinished = self->count - self->ended_count;
    worker->context.threads = (unsigned)evf_divide_up(self->threads, unfinished);
    const size_t index = self->order[self->started++].index;
    pthread_mutex_unlock(&self->lock);

    evf_rvt_report *report = &self->reports[index];
    const double begun = evf_seconds_now();
    evf_output *output = NULL;
    evf_job *job = NULL;
    evf_status status = evf_output_open(self->config, &self->sequences[index], &worker->context,
                                        &output, report, &report->error);
    if (output)
        status = evf_job_create(output, index, report, self->threads, &job, &report->error);
    record_outcome(report, status);
    report->stage_seconds[EVF_RVT_PREPARE] = evf_seconds_now() - begun;

    pthread_mutex_lock(&self->lock);
    evf_job **tail = &self->jobs;
    while (*tail)
        tail = &(*tail)->next;
    *tail = job;
    if (!job)
        end_sequence(self, index);
}

static void finish_sequence(run *self, evf_job *job) {
    pthread_mutex_unlock(&self->lock);
    const size_t index = job->index;
    evf_rvt_report *report = job->report;
    const double begun = evf_seconds_now();
    record_outcome(report, job->status == EVF_OK
                               ? evf_output_commit(job->output, report, &report->error)
                               : evf_output_abandon(job->output, job->status, report));
    const evf_rvt_layout *layout = &job->output->schedule->plan.layout;
    const int64_t window_us = layout->window_us ? layout->window_us : layout->stride_us;
    if (report->outcome == EVF_RVT_WRITTEN &&
        report->oddities.largest_retiming_us > (uint64_t)window_us)
        evf_warn(self->context,
                 "%s: time jumps back by more than a window: %" PRIu64 " events were re-timed, by "
                 "up to %.6f s, so some windows are wrong; look for a spike with 'evflux info'",
                 self->sequences[index].events_path, report->oddities.retimed,
                 (double)report->oddities.largest_retiming_us / 1e6);
    evf_job_destroy(job);
    report->stage_seconds[EVF_RVT_FINISH] = evf_seconds_now() - begun;
    pthread_mutex_lock(&self->lock);
    end_sequence(self, index);
}

static bool work_on(run *self, evf_job *job, evf_worker *worker, bool eager) {
    if (!evf_job_claim(job, worker, eager))
        return false;
    pthread_mutex_unlock(&self->lock);
    evf_job_perform(job, worker);
    pthread_mutex_lock(&self->lock);
    evf_job_settle(job, worker);
    return true;
}

/* Its own job first, whose chunks its cursor may hold; then the oldest. */
static bool work_on_any(run *self, evf_worker *worker, bool eager) {
    for (evf_job *job = self->jobs; job; job = job->next)
        if (job->index == worker->cursor_job && work_on(self, job, worker, eager))
            return true;
    for (evf_job *job = self->jobs; job; job = job->next)
        if (work_on(self, job, worker, eager))
            return true;
    return false;
}

/* Does one thing, if there is any to do. */
static bool step(run *self, evf_worker *worker) {
    const bool stopping = self->stopping;
    for (evf_job **link = &self->jobs; *link; link = &(*link)->next) {
        evf_job *job = *link;
        if (stopping && job->status == EVF_OK && !evf_job_is_over(job))
            job->status = EVF_INTERRUPTED;
        if (evf_job_is_over(job)) {
            *link = job->next;
            finish_sequence(self, job);
            return true;
        }
    }
    if (work_on_any(self, worker, false))
        return true;
    if (self->started < self->count && !stopping) {
        start_sequence(self, worker);
        return true;
    }
    return work_on_any(self, worker, true);
}

static bool is_over(const run *self) {
    return self->ended_count == self->started && (self->started == self->count || self->stopping);
}

/* With a time limit, so that the calling thread keeps attending and all notice a stop. */
static void wait_for_change(run *self) {
    enum {
        WAIT_NS = 20000000,
        SECOND_NS = 1000000000
    };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + WAIT_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + WAIT_NS) % SECOND_NS;
    pthread_cond_timedwait(&self->changed, &self->lock, &until);
}

static void serve(void *argument, unsigned number) {
    run *self = argument;
    member m = {.owner = self, .is_caller = number == 0};
    m.worker.backend = self->config->tensor.backend;
    m.worker.siblings = self->threads;
    m.worker.context = (evf_context){1, member_warn, member_interrupted, &m};
    pthread_mutex_lock(&self->lock);
    while (!is_over(self)) {
        if (step(self, &m.worker))
            pthread_cond_broadcast(&self->changed);
        else
            wait_for_change(self);
        if (m.is_caller) {
            pthread_mutex_unlock(&self->lock);
            attend(self);
            pthread_mutex_lock(&self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    evf_worker_release(&m.worker);
}

static int larger_first(const void *left, const void *right) {
    const ranked *a = left;
    const ranked *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static evf_status run_all(run *self, evf_error *err) {
    EVF_TRY(evf_allocate(self->count, sizeof *self->order, (void **)&self->order, err));
    EVF_TRY(evf_allocate(self->count, sizeof *self->ended, (void **)&self->ended, err));
    for (size_t i = 0; i < self->count; i++) {
        self->order[i] = (ranked){self->sequences[i].input_bytes, i};
        self->total_weight += weight_of(self, i);
    }
    qsort(self->order, self->count, sizeof *self->order, larger_first);
    evf_run_team(self->threads, serve, self);
    attend(self);
    return self->stopping ? evf_fail(err, EVF_INTERRUPTED, "interrupted") : EVF_OK;
}

evf_status evf_rvt_run(const evf_rvt_config *config, const evf_rvt_sequence *sequences,
                       size_t count, const evf_rvt_observer *observer, const evf_context *context,
                       evf_rvt_report *reports, evf_error *err) {
    for (size_t i = 0; i < count; i++)
        reports[i] = (evf_rvt_report){0};
    EVF_TRY(evf_rvt_config_check(config, err));
    EVF_TRY(evf_backend_check(config->tensor.backend, err));
    run self = {.config = config,
                .sequences = sequences,
                .count = count,
                .observer = observer ? *observer : (evf_rvt_observer){0},
                .context = context,
                .reports = reports,
                .threads = evf_thread_count(context),
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER};
    const evf_status status = run_all(&self, err);
    pthread_cond_destroy(&self.changed);
    pthread_mutex_destroy(&self.lock);
    free(self.order);
    free(self.ended);
    return status;
}

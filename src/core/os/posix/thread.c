#include "core/os/thread.h"

#ifndef _WIN32

#include <time.h>

void evf_mutex_lock(evf_mutex *mutex) {
    pthread_mutex_lock(&mutex->native);
}

void evf_mutex_unlock(evf_mutex *mutex) {
    pthread_mutex_unlock(&mutex->native);
}

void evf_mutex_destroy(evf_mutex *mutex) {
    pthread_mutex_destroy(&mutex->native);
}

void evf_condition_wait(evf_condition *condition, evf_mutex *mutex) {
    pthread_cond_wait(&condition->native, &mutex->native);
}

void evf_condition_wait_ms(evf_condition *condition, evf_mutex *mutex, unsigned milliseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long long nanoseconds = until.tv_nsec + milliseconds * 1000000LL;
    until.tv_sec += (time_t)(nanoseconds / 1000000000);
    until.tv_nsec = (long)(nanoseconds % 1000000000);
    pthread_cond_timedwait(&condition->native, &mutex->native, &until);
}

void evf_condition_wake_one(evf_condition *condition) {
    pthread_cond_signal(&condition->native);
}

void evf_condition_wake_all(evf_condition *condition) {
    pthread_cond_broadcast(&condition->native);
}

void evf_condition_destroy(evf_condition *condition) {
    pthread_cond_destroy(&condition->native);
}

void evf_call_once(evf_once *once, void (*function)(void)) {
    pthread_once(&once->native, function);
}

static void *run_thread(void *argument) {
    const evf_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

bool evf_thread_start(evf_thread *thread, void (*run)(void *argument), void *argument) {
    thread->run = run;
    thread->argument = argument;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, EVF_THREAD_STACK_BYTES);
    const bool started = pthread_create(&thread->native, &attributes, run_thread, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void evf_thread_join(evf_thread *thread) {
    pthread_join(thread->native, NULL);
}

void evf_os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}

#endif

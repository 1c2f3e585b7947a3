#include "core/os/thread.h"

#ifdef _WIN32

#include <process.h>
#include <stdint.h>

#include "core/os/windows/names.h"

_Static_assert(sizeof(SRWLOCK) == sizeof(evf_mutex) &&
                   sizeof(CONDITION_VARIABLE) == sizeof(evf_condition) &&
                   sizeof(INIT_ONCE) == sizeof(evf_once),
               "each is one pointer");

void evf_mutex_lock(evf_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void evf_mutex_unlock(evf_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void evf_mutex_destroy(evf_mutex *mutex) {
    (void)mutex;
}

void evf_condition_wait(evf_condition *condition, evf_mutex *mutex) {
    evf_condition_wait_ms(condition, mutex, INFINITE);
}

void evf_condition_wait_ms(evf_condition *condition, evf_mutex *mutex, unsigned milliseconds) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, milliseconds, 0);
}

void evf_condition_wake_one(evf_condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void evf_condition_wake_all(evf_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void evf_condition_destroy(evf_condition *condition) {
    (void)condition;
}

void evf_call_once(evf_once *once, void (*function)(void)) {
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        function();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

static unsigned __stdcall run_thread(void *argument) {
    const evf_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

bool evf_thread_start(evf_thread *thread, void (*run)(void *argument), void *argument) {
    thread->run = run;
    thread->argument = argument;
    thread->native = (void *)_beginthreadex(NULL, EVF_THREAD_STACK_BYTES, run_thread, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->native != NULL;
}

void evf_thread_join(evf_thread *thread) {
    WaitForSingleObject(thread->native, INFINITE);
    CloseHandle(thread->native);
}

void evf_os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}

#endif

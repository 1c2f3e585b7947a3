/* The child sends one evf_os_fate for each task through a pipe, also from its signal handlers. So
 * nothing depends on its exit status, which a host that ignores or handles SIGCHLD takes away. */
#include "core/os/trial.h"

#ifndef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/os/posix/descriptors.h"

enum {
    POLL_MS = 20,
    /* A child that waits this long, on a lock that another thread held, tells nothing. */
    SILENT_POLLS = 180000 / POLL_MS,
    HANDLER_STACK_BYTES = 1 << 16
};

static int report_to = -1; /* Set in the child alone. */

static void report(evf_os_fate fate) {
    const char byte = (char)fate;
    if (write(report_to, &byte, 1) != 1 || fate != EVF_OS_SURVIVED)
        _exit(0);
}

static void report_signal(int number) {
    report(number == SIGPROF ? EVF_OS_HUNG : EVF_OS_CRASHED);
}

/* All other signals stay blocked, so that no handler of the host runs here. */
static void catch_faults(void) {
    static char stack[HANDLER_STACK_BYTES];
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const struct sigaction action = {.sa_handler = report_signal, .sa_flags = SA_ONSTACK};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigaction(faults[i], &action, NULL);
        sigdelset(&blocked, faults[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static _Noreturn void run_child(const evf_os_trial *trial, size_t first, size_t end, int fd) {
    report_to = fd;
    catch_faults();
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    const struct itimerval limit = {
        .it_value = {trial->cpu_ms / 1000, (int)(trial->cpu_ms % 1000) * 1000}};
    for (size_t index = first; index < end; index++) {
        setitimer(ITIMER_PROF, &limit, NULL);
        trial->task(trial->user, index);
        report(EVF_OS_SURVIVED);
    }
    _exit(0);
}

/* `*has_ended` tells that the child was reaped, by us or by the host. */
static evf_os_fate follow_child(const evf_os_trial *trial, pid_t child, int fd, size_t *next,
                                size_t end, bool *has_ended) {
    for (unsigned silent = 0; *next < end;) {
        if (silent == SILENT_POLLS || (trial->stop && trial->stop(trial->user)))
            return EVF_OS_UNTRIED;
        char byte = 0;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS) > 0) {
            if (read(fd, &byte, 1) != 1)
                return EVF_OS_UNTRIED;
            if (byte != EVF_OS_SURVIVED)
                return (evf_os_fate)byte;
            silent = 0;
            ++*next;
        } else if (*has_ended) {
            return EVF_OS_UNTRIED;
        } else {
            /* Another thread's child may hold the pipe open after ours was killed. */
            *has_ended = waitpid(child, NULL, WNOHANG) != 0;
            silent++;
        }
    }
    return EVF_OS_SURVIVED;
}

evf_os_fate evf_os_try_apart(const evf_os_trial *trial, size_t *next, size_t end) {
    if (*next >= end)
        return EVF_OS_SURVIVED;
    evf_os_hold_standard_descriptors();
    int ends[2];
    if (pipe(ends) != 0)
        return EVF_OS_UNTRIED;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    const pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        run_child(trial, *next, end, ends[1]);
    }
    close(ends[1]);
    bool has_ended = child < 0;
    const evf_os_fate fate =
        has_ended ? EVF_OS_UNTRIED : follow_child(trial, child, ends[0], next, end, &has_ended);
    close(ends[0]);
    if (!has_ended && fate == EVF_OS_UNTRIED && waitpid(child, NULL, WNOHANG) == 0)
        kill(child, SIGKILL);
    while (!has_ended && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return fate;
}

#endif

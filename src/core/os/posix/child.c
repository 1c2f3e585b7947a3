#include "core/os/child.h"

#ifndef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/os/posix/descriptors.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#define SOCK_CLOEXEC 0
#endif

struct evf_os_child {
    pid_t process; /* 0 once it has ended. */
    /* A socket, because writing to a pipe whose reader has died raises SIGPIPE. */
    int input;
    FILE *log;
};

static int spawn(evf_os_child *self, const char *const *words, int input) {
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    const int sources[] = {input, fileno(self->log), fileno(self->log)};
    for (int fd = 0; fd < 3 && !cause; fd++)
        cause = posix_spawn_file_actions_adddup2(&actions, sources[fd], fd);
    pid_t process = 0;
    if (!cause)
        cause = posix_spawnp(&process, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    self->process = cause ? 0 : process;
    return cause;
}

static int start(evf_os_child *self, const char *const *words) {
    evf_os_hold_standard_descriptors();
    int ends[2];
    self->log = tmpfile();
    if (!self->log || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    /* If the program inherited our end, its input would never close. */
    self->input = ends[0];
    fcntl(self->input, F_SETFD, FD_CLOEXEC);
    const int cause = spawn(self, words, ends[1]);
    close(ends[1]);
    return cause;
}

int evf_os_child_start(const char *const *words, evf_os_child **child) {
    *child = malloc(sizeof **child);
    if (!*child)
        return ENOMEM;
    **child = (evf_os_child){.input = -1};
    const int cause = start(*child, words);
    if (cause) {
        evf_os_child_destroy(*child);
        *child = NULL;
    }
    return cause;
}

bool evf_os_child_send(evf_os_child *child, const void *bytes, size_t size) {
    for (size_t sent = 0; sent < size;) {
        const ssize_t more =
            send(child->input, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (more < 0 && errno != EINTR)
            return false;
        sent += more > 0 ? (size_t)more : 0;
    }
    return true;
}

bool evf_os_child_finish(evf_os_child *child) {
    shutdown(child->input, SHUT_WR);
    int status = -1;
    while (waitpid(child->process, &status, 0) < 0 && errno == EINTR)
        continue;
    child->process = 0;
    return status == 0;
}

FILE *evf_os_child_log(evf_os_child *child) {
    rewind(child->log);
    return child->log;
}

void evf_os_child_destroy(evf_os_child *child) {
    if (!child)
        return;
    if (child->process) {
        kill(child->process, SIGKILL);
        evf_os_child_finish(child);
    }
    if (child->input >= 0)
        close(child->input);
    if (child->log)
        fclose(child->log);
    free(child);
}

#endif

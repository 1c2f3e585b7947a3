#include "core/os/standard.h"

#ifndef _WIN32

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    MOMENT_MS = 100
};

static int await(int fd, short event) {
    const int ready = poll(&(struct pollfd){.fd = fd, .events = event}, 1, MOMENT_MS);
    return ready > 0 ? 0 : EAGAIN;
}

int evf_os_read_input(void *bytes, size_t size, size_t *got) {
    *got = 0;
    if (await(STDIN_FILENO, POLLIN))
        return EAGAIN;
    const ssize_t count = read(STDIN_FILENO, bytes, size);
    if (count < 0)
        return errno == EINTR ? EAGAIN : errno;
    *got = (size_t)count;
    return 0;
}

int evf_os_write_output(const void *bytes, size_t size, size_t *written) {
    *written = 0;
    if (await(STDOUT_FILENO, POLLOUT))
        return 0;
    const ssize_t count = write(STDOUT_FILENO, bytes, size);
    if (count < 0)
        return errno == EINTR || errno == EAGAIN ? 0 : errno;
    *written = (size_t)count;
    return 0;
}

#endif

/* A folder for a test program's files, on any system. */
#ifndef EVF_TESTS_SCRATCH_H
#define EVF_TESTS_SCRATCH_H

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/file.h"
#include "core/os/system.h"
#include "core/paths.h"
#include "support.h"

static evf_path scratch_folder;

/* NULL removes it. */
static inline int set_variable(const char *name, const char *value) {
#ifdef _WIN32
    return _putenv_s(name, value ? value : "");
#else
    return value ? setenv(name, value, 1) : unsetenv(name);
#endif
}

/* A group's set-up: the tests run in a new folder, which also holds their cache. */
static inline int enter_scratch_folder(void **state) {
    (void)state;
    evf_path top;
    if (!evf_os_variable("TEMP", top.text, sizeof top.text) &&
        !evf_os_variable("TMPDIR", top.text, sizeof top.text))
        top = evf_path_of("/tmp");
    scratch_folder = evf_path_of("%s/evflux-test-%016" PRIx64, top.text, evf_unique_token());
    return evf_os_make_folder(scratch_folder.text, true) != 0 || chdir(scratch_folder.text) != 0 ||
           set_variable("XDG_CACHE_HOME", scratch_folder.text) != 0;
}

static inline int remove_scratch_folder(void **state) {
    (void)state;
    const int left = chdir(evf_parent_of(scratch_folder.text).text);
    evf_remove_all(scratch_folder.text);
    return left != 0 || evf_exists(scratch_folder.text);
}

/* Creates its folders too. */
static inline void save_bytes(const char *path, const void *bytes, size_t size) {
    evf_error err;
    int fd = -1;
    assert_ok(evf_make_folders(evf_parent_of(path).text, &err));
    assert_int_equal(evf_os_open(path, EVF_OS_CREATE, &fd), 0);
    assert_int_equal(evf_os_append(fd, bytes, size), 0);
    assert_int_equal(evf_os_close(fd), 0);
}

static inline void save_text(const char *path, const char *text) {
    save_bytes(path, text, __builtin_strlen(text));
}

#endif

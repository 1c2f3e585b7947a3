#include "core/os/trial.h"

#ifdef _WIN32

evf_os_fate evf_os_try_apart(const evf_os_trial *trial, size_t *next, size_t end) {
    (void)trial;
    return *next < end ? EVF_OS_UNTRIED : EVF_OS_SURVIVED;
}

#endif

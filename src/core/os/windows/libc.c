#include "core/os/libc.h"

#ifdef _WIN32

#include <stdlib.h>

char *evf_os_strndup(const char *text, size_t limit) {
    const size_t length = strnlen(text, limit);
    char *copy = malloc(length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *evf_os_strcasestr(const char *text, const char *wanted) {
    for (const size_t length = strlen(wanted); strncasecmp(text, wanted, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

void *evf_os_memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size) {
    for (const char *at = bytes; size >= wanted_size; at++, size--)
        if (wanted_size == 0 || (*at == *(const char *)wanted && !memcmp(at, wanted, wanted_size)))
            return (void *)at;
    return NULL;
}

#endif

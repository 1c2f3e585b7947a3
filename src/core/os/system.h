/* The process and its machine: clocks, the environment, limits, memory and libraries. */
#ifndef EVF_CORE_OS_SYSTEM_H
#define EVF_CORE_OS_SYSTEM_H

#include "core/os/file.h"

/* Never 0. A change tells that this is a forked child. */
int evf_os_process_id(void);

/* From any origin, and never going back. */
int64_t evf_os_clock_ns(void);
evf_os_time evf_os_date(void);
void evf_os_sleep_ms(unsigned milliseconds);

/* False when the system has none to give. */
bool evf_os_random(uint64_t *value);

/* Copies an environment variable. False when it is not set, is empty, or does not fit. */
bool evf_os_variable(const char *name, char *value, size_t size);

/* Where the user's programs keep their caches; it may not exist yet. False without one. */
bool evf_os_cache_folder(char *path, size_t size);

/* The CPUs that the process may keep busy. */
unsigned evf_os_cpu_count(void);

/* Call it before starting many threads. Returns how many the address space has room for. */
unsigned evf_os_prepare_threads(void);

/* The files that the process may have open at once. */
uint64_t evf_os_file_limit(void);

/* The bytes that the process can still take without being killed. */
uint64_t evf_os_free_memory(void);

/* The most that a struct from evf_allocate may ask for with _Alignas. */
#ifdef _WIN32
#define EVF_OS_ALIGNMENT 16
#else
#define EVF_OS_ALIGNMENT 64
#endif

/* As evf_allocate describes it, or NULL. Give it to free. */
void *evf_os_allocate(size_t bytes);

/* A library stays loaded for good. NULL, with the cause in `why`, when it does not load. */
void *evf_os_load_library(const char *name, char *why, size_t size);
void *evf_os_find_symbol(void *library, const char *name);

/* strtod, with a point for the decimals whatever the process's locale. */
double evf_os_parse_double(const char *text, char **end);

#endif

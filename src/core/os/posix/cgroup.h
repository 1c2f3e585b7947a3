/* Linux's control groups, by which SLURM, Docker and systemd limit a job. */
#ifndef EVF_CORE_OS_POSIX_CGROUP_H
#define EVF_CORE_OS_POSIX_CGROUP_H

#include <stdint.h>

/* The tightest limit of the process's own group and those above it, in version 1 or 2; UINT64_MAX
 * without one. `root` goes before every path: "", or a test's folder. */
uint64_t evf_cgroup_free_memory(const char *root);
uint64_t evf_cgroup_cpus(const char *root); /* The quota, rounded up. */

/* The number after `key` on the first line of a file that starts with it. */
uint64_t evf_read_keyed_number(const char *path, const char *key, uint64_t fallback);

#endif

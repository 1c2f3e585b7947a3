/* How much memory and how many CPUs the process may use. */
#include "core/os/system.h"

#ifndef _WIN32

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/util.h"

/* The number after `key` on the first line that starts with it. */
static uint64_t read_number(const char *path, const char *key, uint64_t fallback) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fallback;
    uint64_t value = fallback;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end = NULL;
        const uint64_t parsed = strtoull(line + strlen(key), &end, 10);
        if (end != line + strlen(key))
            value = parsed;
        break;
    }
    fclose(file);
    return value;
}

static uint64_t cgroup_headroom(const char *limit_path, const char *stat_path, const char *key) {
    const uint64_t limit = read_number(limit_path, "", UINT64_MAX);
    const uint64_t used = read_number(stat_path, key, 0);
    return limit > used ? limit - used : 0;
}

uint64_t evf_os_free_memory(void) {
    const uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t machine =
        1024 * (read_number("/proc/meminfo", "MemAvailable:", physical / 1024) +
                read_number("/proc/meminfo", "SwapFree:", 0));
    const uint64_t v2 =
        cgroup_headroom("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon ");
    const uint64_t v1 = cgroup_headroom("/sys/fs/cgroup/memory/memory.limit_in_bytes",
                                        "/sys/fs/cgroup/memory/memory.stat", "total_rss ");
    return EVF_MIN(machine, EVF_MIN(v1, v2));
}

unsigned evf_os_cpu_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

#endif

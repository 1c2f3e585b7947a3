#include <inttypes.h>

#include "cli.h"

static const cli_flag flags[] = {{"json", NULL, "print JSON", NULL}, {0}};

static void print_line(const char *name, const evf_backend_info *info, const char *reason) {
    if (reason)
        printf("%-8sno   %s\n", name, reason);
    else if (info->budget_bytes)
        printf("%-8syes  %s, in at most %.4g MiB\n", name, info->device,
               (double)info->budget_bytes / (1 << 20));
    else
        printf("%-8syes  %u threads, %s kernels\n", name, evf_cpu_count(), evf_simd_level());
}

static void print_json(const char *name, const evf_backend_info *info, const char *reason) {
    printf("\"%s\": {\"usable\": %s, \"%s\": ", name, reason ? "false" : "true",
           reason ? "reason" : "device");
    cli_json_string(stdout, reason ? reason : info->device);
    if (!reason && info->budget_bytes)
        printf(", \"budget_bytes\": %" PRIu64, info->budget_bytes);
    else if (!reason)
        printf(", \"simd\": \"%s\"", evf_simd_level());
    putchar('}');
}

static int run(const cli_arguments *arguments) {
    const bool json = cli_value(arguments, "json");
    evf_backend first = EVF_BACKEND_CPU;
    evf_backend last = EVF_BACKEND_OPENCL;
    evf_error err;
    if (arguments->operand_count > 0) {
        if (evf_backend_parse(arguments->operands[0], &first, &err) != EVF_OK)
            return cli_usage_error(arguments, "%s", err.message);
        last = first;
    }
    bool any_usable = false;
    for (evf_backend backend = first; backend <= last; backend++) {
        evf_backend_info info;
        const bool usable = evf_backend_describe(backend, &info, &err) == EVF_OK;
        any_usable |= usable;
        if (json)
            fputs(backend == first ? "{" : ", ", stdout);
        (json ? print_json : print_line)(evf_backend_name(backend), &info,
                                         usable ? NULL : err.message);
    }
    if (json)
        puts("}");
    return any_usable ? CLI_DONE : CLI_FAILED;
}

const cli_command cli_backends_command = {
    .name = "backends",
    .summary = "List the compute back ends, and why one cannot run",
    .usage = "  evflux backends [NAME] [--json]\n\n"
             "Loads each driver, and checks a small case against the CPU. With a NAME (cpu, cuda,\n"
             "metal or opencl), the exit status says whether that back end can run.\n",
    .flags = flags,
    .max_operands = 1,
    .run = run};

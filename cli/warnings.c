#include "warnings.h"

#include "cli.h"
#include "platform.h"

static evf_warnings warnings;

static void print_warning(void *unused, const char *message) {
    (void)unused;
    fprintf(stderr, "%sevflux: warning: %s\n", cli_line_start(), message);
}

void cli_warn(void *unused, const char *message) {
    if (evf_warnings_add(&warnings, message) != EVF_WARNING_FOLDED)
        print_warning(unused, message);
}

void cli_list_warnings(void (*tell)(void *user, const char *message), void *user) {
    evf_warnings_list(&warnings, false, tell, user);
}

void cli_finish_warnings(void) {
    evf_warnings_list(&warnings, true, print_warning, NULL);
    evf_warnings_free(&warnings);
}

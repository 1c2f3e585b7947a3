/* The command's warnings. Repeats are printed once, and many like ones are summed up at the end. */
#ifndef EVF_CLI_WARNINGS_H
#define EVF_CLI_WARNINGS_H

/* For an evf_context. */
void cli_warn(void *unused, const char *message);

/* All so far, for a report. */
void cli_list_warnings(void (*tell)(void *user, const char *message), void *user);

void cli_finish_warnings(void);

#endif

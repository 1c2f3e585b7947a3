/* All that the program asks of the system itself: arguments, the console and signals. */
#ifndef EVF_CLI_PLATFORM_H
#define EVF_CLI_PLATFORM_H

#include <stdbool.h>

/* First of all. On Windows, makes the arguments and the console UTF-8, and the streams binary. */
void cli_platform_start(int *count, char ***words);

/* Whether standard error can overwrite a line. */
bool cli_on_terminal(void);

/* What wipes a progress line there: "" when there can be none. */
const char *cli_line_start(void);

/* From now on, Ctrl-C and the other requests to end let the command clean up first. */
void cli_catch_signals(void);

/* For an evf_context. */
bool cli_interrupted(void *unused);

/* Last of all. After such a request, ends as it would have ended the process, which is how a shell
 * knows to stop its loop. */
void cli_platform_end(void);

#endif

/* Starting the user's own program. */
#ifndef BINDCHECK_CLI_PROGRAM_H
#define BINDCHECK_CLI_PROGRAM_H

#include "cli/options.h"

/* Puts `entry` first in a variable that holds a list with colons. */
void program_prepend(const char *variable, const char *entry);
/* Becomes the command that the operands spell. It returns only on failure, with errno set. */
void program_exec(const struct options *options);

#endif

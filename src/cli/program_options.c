/* Options of the commands that run the user's own program. */
#include "cli/option_table.h"

static const struct option_spec specs[] = {
	{"--gpus", 0, "N", INTO(value_count, program.gpus), FOR_SIM,
         "simulate N GPUs on this host (default: 4)"},
	{"--libdir", 0, NULL, INTO(value_switch, program.libdir), FOR_SIM,
         "print the folder of the simulated libraries"},
};

const struct option_table program_option_table = {specs, ARRAY_LEN(specs)};

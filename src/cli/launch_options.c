/* Options that say where the ranks run. */
#include "cli/option_table.h"

static const struct option_spec specs[] = {
	{"--ranks", 'n', "RANKS", INTO(value_count, launch.nranks), FOR_RUN,
         "start this many ranks here (default: one per GPU)"},
};

const struct option_table launch_option_table = {specs, ARRAY_LEN(specs)};

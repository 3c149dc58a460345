/* Options that say what is reported, and where. */
#include "cli/option_table.h"

static const struct option_spec specs[] = {
	{"--json", 'J', "FILE", INTO(value_text, output.json), FOR_REPORTING,
         "write the report as JSON; - is standard output"},
	{"--verbose", 'v', NULL, INTO(value_switch, output.verbose), FOR_REPORTING,
         "print every rank, all evidence, and info findings"},
};

const struct option_table output_option_table = {specs, ARRAY_LEN(specs)};

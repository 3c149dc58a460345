/* Options that say what is reported, and where. */
#include "cli/option_table.h"

#define FILE_OPTION(which, name, letter, help) \
	[which] = {name, letter, "FILE", INTO(value_text, output.paths[which]), FOR_REPORTING, help}

static const struct option_spec specs[] = {
	FILE_OPTION(OUTPUT_JSON, "--json", 'J', "write the report as JSON; - is standard output"),
	FILE_OPTION(OUTPUT_JUNIT, "--junit", 0, "write it as JUnit XML"),
	FILE_OPTION(OUTPUT_TAP, "--tap", 0, "write it as TAP"),
	FILE_OPTION(OUTPUT_HTML, "--html", 0, "write it as one HTML page"),
	FILE_OPTION(OUTPUT_PROMETHEUS, "--prometheus", 0, "write it as a Prometheus textfile"),
	FILE_OPTION(OUTPUT_DRAIN_REASON, "--drain-reason", 0,
                    "write one line for scontrol; empty after a pass"),
	FILE_OPTION(OUTPUT_GOOD_HOSTS, "--good-hosts", 0, "list the cleared hosts, for --hostfile"),
	FILE_OPTION(OUTPUT_BAD_HOSTS, "--bad-hosts", 0,
                    "list the faulty hosts, for sbatch --exclude"),
	{"--verbose", 'v', NULL, INTO(value_switch, output.verbose), FOR_REPORTING,
         "print every rank and check, all evidence, and info findings"},
};

const struct option_table output_option_table = {specs, ARRAY_LEN(specs)};

const char *output_option_name(enum output output)
{
	return specs[output].name;
}

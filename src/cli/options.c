#include "cli/options.h"

#include "cli/values.h"
#include "util/text.h"

#include <string.h>

struct option_spec {
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch */
	value_reader *read;
	size_t offset;
	unsigned commands;
	const char *help;
};

#define INTO(reader, field) reader, offsetof(struct options, field)

static const struct option_spec specs[] = {
	{"--ranks", 'n', "RANKS", INTO(value_count, nranks), FOR_RUN,
         "start this many ranks here (default: one per GPU)"},
	{"--level", 0, "LEVEL", INTO(value_level, job.level), FOR_RUN | FOR_LIST,
         "quick, standard (the default for run) or full"},
	{"--backend", 0, "NAME", INTO(value_backend, job.simulate), FOR_RUN,
         "cuda (the default), or sim for simulated GPUs"},
	{"--nccl-lib", 0, "PATH", INTO(value_library, job.nccl_lib), FOR_RUN, "load this NCCL"},
	{"--cudart-lib", 0, "PATH", INTO(value_library, job.cudart_lib), FOR_RUN,
         "load this CUDA runtime"},
	{"--share-gpu", 0, NULL, INTO(value_switch, job.share_gpu), FOR_RUN,
         "let several ranks use one GPU"},
	{"--sim-hosts", 0, "H", INTO(value_count, job.sim_hosts), FOR_RUN,
         "spread the ranks over H simulated hosts"},
	{"--sim-gpus", 0, "G", INTO(value_count, job.sim_gpus), FOR_RUN,
         "simulate G GPUs on each host (default: one per rank)"},
	{"--timeout", 'T', "SECONDS", INTO(value_seconds, job.timeout), FOR_RUN,
         "longest wait without progress, in any phase"},
	{"--deadline", 0, "SECONDS", INTO(value_seconds, deadline), FOR_RUN,
         "cap on the whole run"},
	{"--seed", 0, "N", INTO(value_seed, seed), FOR_RUN, "repeat an earlier run's data"},
	{"--strict", 0, NULL, INTO(value_switch, strict), FOR_RUN, "warnings and skips fail too"},
	{"--json", 'J', "FILE", INTO(value_text, json), FOR_RUN,
         "write the report as JSON; - is standard output"},
	{"--verbose", 'v', NULL, INTO(value_switch, verbose), FOR_RUN,
         "print every rank, all evidence, and info findings"},
	{"--libdir", 0, NULL, INTO(value_switch, libdir), FOR_SIM,
         "print the folder of the simulated libraries"},
	{"--help", 'h', NULL, INTO(value_switch, help), ~0U, "print this help"},
};

/* Sets *value if the word holds one too, as "--seed=7" and "-n4" do. Abbreviations are refused,
 * because a later option could change what they mean. */
static const struct option_spec *find_spec(enum command_bit command, const char *word,
                                           const char **value)
{
	const size_t length = strcspn(word, "=");

	for (const struct option_spec *spec = specs; spec < specs + ARRAY_LEN(specs); spec++) {
		if (!(spec->commands & command))
			continue;
		if (length == strlen(spec->name) && text_starts_with(word, spec->name)) {
			*value = word[length] ? word + length + 1 : NULL;
			return spec;
		}
		if (word[1] == spec->letter && (!word[2] || spec->value_name)) {
			*value = word[2] ? word + 2 : NULL;
			return spec;
		}
	}
	return NULL;
}

static char *refuse_unknown(enum command_bit command, const char *word)
{
	AUTO_TEXT name = text_format("%.*s", (int)strcspn(word, "="), word);
	struct nearest nearest = {.typed = name};

	for (size_t i = 0; i < ARRAY_LEN(specs); i++)
		if (specs[i].commands & command)
			nearest_consider(&nearest, specs[i].name);
	return text_format("unknown option '%s'; the nearest is %s", name, nearest.best);
}

/* Moves *index past the option's value. */
static char *read_option(struct options *options, enum command_bit command, char **argv, int *index)
{
	const char *word = argv[*index], *value;
	const struct option_spec *spec = find_spec(command, word, &value);

	if (!spec)
		return refuse_unknown(command, word);
	AUTO_TEXT typed =
		word[1] == '-' ? text_format("%s", spec->name) : text_format("%.2s", word);

	if (!spec->value_name && value)
		return text_format("%s takes no value", typed);
	if (spec->value_name && !value) {
		value = argv[++*index];
		if (!value || text_starts_with(value, "--"))
			return text_format("%s needs a value: %s %s", typed, typed,
			                   spec->value_name);
	}
	AUTO_TEXT wanted = spec->read(value, (char *)options + spec->offset);

	return wanted ? text_format("%s takes %s, not '%s'", typed, wanted, value) : NULL;
}

char *options_parse(struct options *options, enum command_bit command, int argc, char **argv)
{
	bool only_operands = false;
	char *problem = NULL;

	*options = (struct options){
		.job.level = command == FOR_LIST ? LEVEL_FULL : LEVEL_STANDARD,
		.seed = -1,
		.operands = argv,
	};
	for (int i = 0; i < argc && !problem; i++) {
		if (only_operands || argv[i][0] != '-' || !argv[i][1])
			argv[options->operand_count++] = argv[i];
		else if (!strcmp(argv[i], "--"))
			only_operands = true;
		else
			problem = read_option(options, command, argv, &i);
	}
	return problem;
}

void options_print_help(FILE *out, enum command_bit command)
{
	for (const struct option_spec *spec = specs; spec < specs + ARRAY_LEN(specs); spec++) {
		AUTO_TEXT usage =
			spec->letter ? text_format("-%c,", spec->letter) : text_format("   ");

		text_append(&usage, " ", "%s %s", spec->name,
		            spec->value_name ? spec->value_name : "");
		if (spec->commands & command)
			fprintf(out, "  %-24s%s\n", usage, spec->help);
	}
}

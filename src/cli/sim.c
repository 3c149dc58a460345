/* bindcheck sim */
#include "cli/commands.h"
#include "model/outcome.h"
#include "util/helpers.h"
#include "util/text.h"

int command_sim(struct options *options)
{
	if (!options->program.libdir || options->operand_count)
		return refuse_usage("usage: bindcheck sim --libdir");
	AUTO_TEXT folder = helper_require(HELPER_SIMULATOR);

	if (!folder)
		return EXIT_UNTESTED;
	puts(folder);
	return EXIT_NO_FAULT;
}

/* bindcheck report */
#include "cli/commands.h"
#include "cli/outputs.h"
#include "report/digest.h"
#include "report/saved.h"
#include "util/text.h"

int command_report(struct options *options)
{
	if (options->operand_count != 1)
		return refuse_usage("report takes one saved report: bindcheck report FILE.json");
	const char *path = options->operands[0];
	json_auto_t *record = NULL;
	AUTO_TEXT problem = saved_load(path, &record);
	struct outputs outputs;

	if (problem)
		return refuse_usage("cannot read '%s': %s", path, problem);
	problem = outputs_open(&outputs, options);
	if (problem)
		return refuse_usage("%s", problem);
	const bool written = outputs_listener(&outputs).on_record(&outputs, record, true);
	AUTO_DIGEST digest = digest_of(record);

	return written || digest.verdict ? (int)digest.verdict : EXIT_UNTESTED;
}

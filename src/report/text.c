#include "report/text.h"

#include "model/outcome.h"
#include "util/text.h"

#include <string.h>

#define STATUS_COLUMNS 8
#define NAME_COLUMNS 30
#define LABEL_COLUMNS 10

void text_report_open(struct text_report *report, FILE *out, bool verbose)
{
	*report = (struct text_report){.verbose = verbose};
	terminal_open(&report->terminal, out);
}

static enum tone tone_of(enum status status)
{
	switch (status) {
	case STATUS_PASS:
		return TONE_GOOD;
	case STATUS_WARN:
	case STATUS_SKIP:
		return TONE_NOTABLE;
	case STATUS_EXPOSED:
	case STATUS_MASKED:
		return TONE_QUIET;
	default:
		return TONE_BAD;
	}
}

static void print_check(struct terminal *terminal, const json_t *check)
{
	const char *status = field_text(check, "status"), *message = field_text(check, "message");
	AUTO_TEXT label = text_format("%-*s%-*s", STATUS_COLUMNS, status,
	                              *message ? NAME_COLUMNS : 0, field_text(check, "name"));

	terminal_line(terminal, tone_of(status_by_name(status)), label,
	              STATUS_COLUMNS + NAME_COLUMNS + 1, "%s", message);
}

static void print_settings(struct terminal *terminal, const json_t *settings)
{
	AUTO_TEXT list = NULL;
	const json_t *setting;
	size_t index;

	json_array_foreach(settings, index, setting) {
		text_append(&list, ", ", "%s=%s", field_text(setting, "name"),
		            field_text(setting, "value"));
		if (*field_text(setting, "check"))
			text_append(&list, " ", "(%s only)", field_text(setting, "check"));
	}
	if (list)
		terminal_line(terminal, TONE_PLAIN, "Settings:", LABEL_COLUMNS, "bindcheck set %s",
		              list);
}

static void print_remarks(struct terminal *terminal, const json_t *record)
{
	const char *order = field_text(record, "barrier_order");
	const json_t *note;
	size_t index;

	if (*order)
		terminal_line(terminal, TONE_PLAIN, "Barriers:", LABEL_COLUMNS, "%s", order);
	print_settings(terminal, json_object_get(record, "settings"));
	json_array_foreach(json_object_get(record, "notes"), index, note)
		terminal_line(terminal, TONE_NOTABLE, "Note:", LABEL_COLUMNS, "%s",
		              json_string_value(note));
}

static char *count_statuses(const json_t *checks)
{
	int counts[STATUS_COUNT + 1] = {0};
	const json_t *check;
	char *list = NULL;
	size_t index;

	json_array_foreach(checks, index, check)
		counts[status_by_name(field_text(check, "status"))]++;
	for (enum status status = 0; status < STATUS_COUNT; status++)
		if (counts[status])
			text_append(&list, ", ", "%d %s", counts[status], status_name(status));
	if (counts[STATUS_EXPOSED] || counts[STATUS_MASKED])
		text_append(&list, " ", "(hazards are mistakes made on purpose)");
	return list;
}

static void print_verdict(struct terminal *terminal, const json_t *record)
{
	const char *verdict = field_text(record, "verdict");
	const bool passed = !strcmp(verdict, "pass"), failed = !strcmp(verdict, "fail");
	AUTO_TEXT counts = count_statuses(json_object_get(record, "checks"));
	AUTO_TEXT label = text_format("%s%s:",
	                              passed   ? "PASS"
	                              : failed ? "FAIL"
	                                       : "INCONCLUSIVE",
	                              field_flag(record, "simulated") ? " (SIMULATED)" : "");

	terminal_line(terminal,
	              passed   ? TONE_GOOD
	              : failed ? TONE_BAD
	                       : TONE_NOTABLE,
	              label, (int)strlen(label) + 1, "%s in %.1f s%s",
	              counts ? counts : "no checks", field_number(record, "seconds"),
	              field_flag(record, "strict") ? ", with --strict" : "");
}

bool text_report_update(struct text_report *report, const json_t *record, bool final)
{
	struct terminal *terminal = &report->terminal;
	const json_t *checks = json_object_get(record, "checks");
	const json_t *first = json_array_get(checks, 0);

	if (!strcmp(field_text(record, "command"), "explain")) {
		text_print_explanation(report, record);
		return !fflush(terminal->out) && !ferror(terminal->out);
	}
	/* The ranks describe their GPUs during the first check that runs. */
	for (size_t i = 1; first && !strcmp(field_text(first, "status"), "skip"); i++)
		first = json_array_get(checks, i);
	if (!report->began &&
	    (final || first || json_is_object(json_object_get(record, "libraries")))) {
		text_print_layout(report, record);
		report->began = true;
	}
	while (report->began && report->checks_printed < json_array_size(checks))
		print_check(terminal, json_array_get(checks, report->checks_printed++));
	if (final) {
		terminal_blank_line(terminal);
		text_print_findings(report, record);
		print_remarks(terminal, record);
		print_verdict(terminal, record);
	}
	return !fflush(terminal->out) && !ferror(terminal->out);
}

/* What the ranks themselves saw to be wrong. */
#include "diagnose/diagnose.h"
#include "diagnose/groups.h"
#include "util/text.h"

#define SEVERAL_PEERS (-2)

static struct rankset culprits_of(const struct evidence *evidence, enum cause cause,
                                  const struct rankset *observers, int peer)
{
	const int others = evidence->nranks - 1;
	struct rankset culprits = {0};

	/* Everybody else sees it, and only ever with this one peer. */
	if (peer >= 0 && others > 1 && observers->count == others && !rankset_has(observers, peer))
		rankset_add(&culprits, peer);
	/* One bad share spoils everyone's sum, so holding it proves nothing. */
	else if (cause != CAUSE_WRONG_RESULT || !others || observers->count <= others)
		culprits = *observers;
	return culprits;
}

static void find_cause(const struct evidence *evidence, enum cause cause, struct findings *findings)
{
	json_auto_t *groups = json_object();
	enum severity severity = SEVERITY_WARNING;
	int peer = NO_RANK;

	for (int rank = 0; rank < evidence->nranks; rank++) {
		const json_t *seen;
		size_t index;

		json_array_foreach(evidence->ranks[rank].observations, index, seen) {
			if (cause_by_name(field_text(seen, "cause")) != cause)
				continue;
			if (!field_flag(seen, "only_warns"))
				severity = SEVERITY_ERROR;
			if (!json_object_size(groups))
				peer = field_int(seen, "peer");
			else if (peer != field_int(seen, "peer"))
				peer = SEVERAL_PEERS;
			groups_add(groups, field_text(seen, "message"), rank);
		}
	}
	if (!json_object_size(groups))
		return;
	const struct rankset observers = groups_members(groups);
	const struct rankset culprits = culprits_of(evidence, cause, &observers, peer);
	AUTO_TEXT message = groups_first_line(groups);

	groups_to_evidence(groups,
	                   findings_add(findings, cause, severity, &culprits, "%s", message));
}

void find_failed_expectations(const struct evidence *evidence, struct findings *findings)
{
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
		find_cause(evidence, cause, findings);
}

/* The parts of the rule table, and how to write a row. Every row ends with a line that it must
 * recognise, which the tests feed to it. The leftmost match holds, so a branch that captures
 * begins with ^.* where a plainer branch could match before it. */
#ifndef BINDCHECK_DIAGNOSE_RULES_TABLE_H
#define BINDCHECK_DIAGNOSE_RULES_TABLE_H

#include "diagnose/warn_rules.h"

struct rule_part {
	const struct warn_rule *rules;
	int count;
};

extern const struct rule_part fact_rules, harmless_rules, nccl_rules, cuda_rules, network_rules,
	pytorch_rules, launcher_rules, misuse_rules, symptom_rules;

#define RULE(role_, topic_, cause_, blame_, weight_, versions_, keys_, pattern_, meaning_, fix_,  \
             example_)                                                                            \
	{                                                                                         \
		.role = ROLE_##role_, .topic = TOPIC_##topic_, .cause = CAUSE_##cause_,           \
		.blame = BLAME_##blame_, .weight = weight_, .versions = versions_, .keys = keys_, \
		.pattern = pattern_, .meaning = meaning_, .fix = fix_, .example = example_        \
	}

#define FAULT(cause, blame, weight, versions, keys, pattern, meaning, fix, example) \
	RULE(FAULT, NONE, cause, blame, weight, versions, keys, pattern, meaning, fix, example)
#define LOST_PEER(topic, versions, keys, pattern, example)                   \
	RULE(LOST_PEER, topic, PEER_DIED, PEER, 20, versions, keys, pattern, \
	     "a process lost its connection to another", NULL, example)
#define WAIT(topic, cause, weight, versions, keys, pattern, meaning, example) \
	RULE(WAIT, topic, cause, PEER, weight, versions, keys, pattern, meaning, NULL, example)
#define DEATH(topic, weight, versions, keys, pattern, meaning, example)                         \
	RULE(DEATH, topic, PEER_DIED, REPORTER, weight, versions, keys, pattern, meaning, NULL, \
	     example)
#define HARMLESS(versions, keys, pattern, meaning, example)                                     \
	RULE(HARMLESS, NONE, NCCL_WARNING, REPORTER, 0, versions, keys, pattern, meaning, NULL, \
	     example)
/* For lines that show no cause. */
#define SIGN(role, topic, versions, keys, pattern, example) \
	RULE(role, topic, NCCL_WARNING, REPORTER, 0, versions, keys, pattern, NULL, NULL, example)
#define FACT(topic, versions, keys, pattern, example) \
	SIGN(FACT, topic, versions, keys, pattern, example)

/* A host name or an address, without the port, which differs from line to line. */
#define ADDRESS_OF_PEER "\\[?(?<word>[\\w.:%-]+?)\\]?(<\\d+>|:\\d+(\\s|$|\\)|[.:]\\s)| failed: )"
#define HOST "(?<host>[\\w.-]{1,80})"

#endif

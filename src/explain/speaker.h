/* Reads who is speaking from the prefixes that launchers and libraries put before a message. */
#ifndef BINDCHECK_EXPLAIN_SPEAKER_H
#define BINDCHECK_EXPLAIN_SPEAKER_H

#include "explain/digest.h"

enum voice {
	VOICE_PLAIN,
	VOICE_LOGGER, /* a warning, or a log line of NCCL, UCX, libfabric or the kernel */
	VOICE_NCCL_INFO,
};

/* One process's share of a line. */
struct message {
	struct speaker speaker;
	enum voice voice;
	struct span text; /* from the first prefix on */
	const char *body; /* after the launchers' prefixes */
};

extern const struct speaker unknown_speaker;

/* The first message of `line`. What follows its text was glued on by another process. */
struct message speaker_read(struct digest *digest, struct span line);
/* Overrides what `pattern` has captured of a speaker. */
void speaker_update(struct speaker *speaker, struct digest *digest, const struct pattern *pattern);

#endif

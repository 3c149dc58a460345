/* A model with BatchNorm-like buffers between its parameters, and DDP's way of broadcasting them.
 */
#ifndef BINDCHECK_CHECKS_MODULE_H
#define BINDCHECK_CHECKS_MODULE_H

#include "families.h"

/* Buffers hold what one rank's forward pass made of them, which any rank can compute. */
struct version {
	int author;
	int pass;
};

struct module {
	struct comm *comm;
	char *device, *host, *bucket;
	size_t bytes;
	int broadcasts; /* in the last sync */
};

/* Its buffers start as this rank's pass 0. */
struct module module_open(struct ctx *c);
/* Gives the buffers this rank's statistics of that pass. */
void module_forward(struct ctx *c, struct module *module, int pass);
/* Coalesces the buffers into buckets by type, and broadcasts each as its type. */
void module_sync(struct ctx *c, struct module *module, int root);
/* The first call that a sync would make. */
char *module_first_call(void);
bool module_holds(struct ctx *c, struct module *module, struct version version);
/* Expects the buffers to hold `version`, and the parameters to be untouched. */
void module_expect(struct ctx *c, struct module *module, struct version version, const char *when);

#endif

/* A small data-parallel training loop, checked against the same training in one process. */
#ifndef BINDCHECK_CHECKS_TRAINING_LOOP_H
#define BINDCHECK_CHECKS_TRAINING_LOOP_H

#include "families.h"

#define SAMPLES_PER_RANK 3

struct training {
	int steps;
	/* A backward pass for each sample, added up locally and reduced once, as under no_sync. */
	bool accumulates;
	bool syncs_every_step;
};

/* In seconds */
struct training_times {
	double on_host; /* until the last step's calls had returned */
	double whole;
};

/* Expects every gradient and the final parameters to equal the reference's, bit for bit. */
struct training_times train(struct ctx *c, struct training training);

#endif

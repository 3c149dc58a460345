/* The element loops, compiled from one source for each lane width. */
#ifndef BINDCHECK_ORACLE_KERNEL_H
#define BINDCHECK_ORACLE_KERNEL_H

#include "oracle/plan.h"

/* What to fill with, when it is not the input of a rank. */
enum {
	ORACLE_RESULT = -1,
	ORACLE_POISON = -2,
};

struct oracle_kernel {
	void (*fill)(const struct oracle_plan *plan, int content, size_t first, size_t count,
	             void *out);
	/* Adds to `wrong`, and sets the first and last index. */
	void (*compare)(const struct oracle_plan *plan, size_t first, size_t count,
	                const void *found, struct oracle_mismatch *mismatch);
	bool (*accepts)(const struct oracle_plan *plan, uint64_t expected, uint64_t found);
};

extern const struct oracle_kernel oracle_kernel32, oracle_kernel64;

static inline const struct oracle_kernel *oracle_kernel(const struct oracle_plan *plan)
{
	return plan->format.bits == 64 ? &oracle_kernel64 : &oracle_kernel32;
}

static inline uint64_t oracle_element(const struct oracle_plan *plan, int content, size_t index)
{
	_Alignas(uint64_t) unsigned char element[sizeof(uint64_t)];

	oracle_kernel(plan)->fill(plan, content, index, 1, element);
	return oracle_load(&plan->format, element, 0);
}

static inline bool oracle_accepts(const struct oracle_plan *plan, uint64_t expected, uint64_t found)
{
	return oracle_kernel(plan)->accepts(plan, expected, found);
}

#endif

#ifndef BINDCHECK_TESTS_ORACLE_SUITES_H
#define BINDCHECK_TESTS_ORACLE_SUITES_H

#include <check.h>

#include "model.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
/* Near the start of a buffer, indices cross 2^32 and a block's edge. */
#define FAR_INDEX ((size_t)UINT32_MAX - 1)

#define REQUIRE(c, condition) ((condition) ? (void)0 : fail_case(c, #condition, __FILE__, __LINE__))

void fail_case(const struct oracle_case *c, const char *condition, const char *file, int line);
/* Each supported type and operation up to `last_op`, floats both with and without specials. */
void for_each_case(int nranks, enum oracle_op last_op, void (*test)(const struct oracle_case *));
bool is_extreme(const struct oracle_case *c);
/* Whether leaving this input out of the reduction must change the element. */
bool share_counts(const struct oracle_case *c, uint64_t input, uint64_t expected);

TCase *results_tests(void);
TCase *explain_tests(void);
TCase *threads_tests(void);
TCase *variants_tests(void);

#endif

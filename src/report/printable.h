/* Text that is safe in a terminal, in XML and in formats made of lines. */
#ifndef BINDCHECK_REPORT_PRINTABLE_H
#define BINDCHECK_REPORT_PRINTABLE_H

#include <jansson.h>

/* A new reference to `value`, or to a copy whose strings have lost their control characters. */
json_t *printable(const json_t *value);

#endif

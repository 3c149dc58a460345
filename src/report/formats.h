/* The formats for files. Each needs an overview of a printable() record. */
#ifndef BINDCHECK_REPORT_FORMATS_H
#define BINDCHECK_REPORT_FORMATS_H

#include "report/overview.h"

#include <stdio.h>

typedef void format_writer(FILE *out, const struct overview *overview);

format_writer write_junit, write_tap, write_prometheus, write_html;
format_writer write_drain_reason, write_good_hosts, write_bad_hosts;

/* The first of a set of names that the host lists leave out, or NULL. */
const char *first_unlistable_host(json_t *hosts);

#endif

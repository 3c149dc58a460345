/* XML, and HTML that is also XML, through libxml2, which does all the escaping. */
#ifndef BINDCHECK_REPORT_MARKUP_H
#define BINDCHECK_REPORT_MARKUP_H

#include "util/base.h"

#include <libxml/xmlwriter.h>

xmlTextWriter *markup_begin_xml(FILE *out);
xmlTextWriter *markup_begin_html(FILE *out);
/* Closes what is still open. */
void markup_end(xmlTextWriter *writer);

/* `class` may be NULL. */
void markup_open(xmlTextWriter *writer, const char *tag, const char *class);
void markup_attribute(xmlTextWriter *writer, const char *name, const char *format, ...)
	PRINTF_LIKE(3);
void markup_text(xmlTextWriter *writer, const char *format, ...) PRINTF_LIKE(2);
/* With an end tag, which HTML needs even when there is no content. */
void markup_close(xmlTextWriter *writer);
/* As <tag/>. */
void markup_close_empty(xmlTextWriter *writer);
/* Open, text and close. `text` may be NULL. */
void markup_element(xmlTextWriter *writer, const char *tag, const char *class, const char *text);

#endif

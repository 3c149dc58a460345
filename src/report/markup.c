#include "report/markup.h"

#include "util/text.h"

xmlTextWriter *markup_begin_xml(FILE *out)
{
	xmlTextWriter *writer = xmlNewTextWriter(xmlOutputBufferCreateFile(out, NULL));

	xmlTextWriterSetIndent(writer, true);
	xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
	return writer;
}

xmlTextWriter *markup_begin_html(FILE *out)
{
	fputs("<!DOCTYPE html>\n", out);
	return xmlNewTextWriter(xmlOutputBufferCreateFile(out, NULL));
}

void markup_end(xmlTextWriter *writer)
{
	xmlTextWriterEndDocument(writer);
	xmlFreeTextWriter(writer);
}

void markup_open(xmlTextWriter *writer, const char *tag, const char *class)
{
	xmlTextWriterStartElement(writer, (const xmlChar *)tag);
	if (class)
		markup_attribute(writer, "class", "%s", class);
}

void markup_attribute(xmlTextWriter *writer, const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_TEXT value = text_vformat(format, arguments);
	va_end(arguments);
	xmlTextWriterWriteAttribute(writer, (const xmlChar *)name, (const xmlChar *)value);
}

void markup_text(xmlTextWriter *writer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_TEXT text = text_vformat(format, arguments);
	va_end(arguments);
	xmlTextWriterWriteString(writer, (const xmlChar *)text);
}

void markup_close(xmlTextWriter *writer)
{
	xmlTextWriterFullEndElement(writer);
}

void markup_close_empty(xmlTextWriter *writer)
{
	xmlTextWriterEndElement(writer);
}

void markup_element(xmlTextWriter *writer, const char *tag, const char *class, const char *text)
{
	markup_open(writer, tag, class);
	if (text)
		markup_text(writer, "%s", text);
	markup_close(writer);
}

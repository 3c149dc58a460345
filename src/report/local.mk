libcontrol_a_SOURCES += \
	src/cli/report.c \
	%D%/digest.c \
	%D%/digest.h \
	%D%/printable.c \
	%D%/printable.h \
	%D%/saved.c \
	%D%/saved.h \
	%D%/shape.c \
	%D%/shape.h \
	%D%/terminal.c \
	%D%/terminal.h \
	%D%/text.c \
	%D%/text.h \
	%D%/text_findings.c \
	%D%/text_layout.c

dist_doc_DATA = docs/report.schema.json
EXTRA_DIST += %D%/page.css

# Files that are built into the program, as lists of bytes.
embedded_files = report_schema.inc report_style.inc
BUILT_SOURCES += $(embedded_files)
CLEANFILES += $(embedded_files)
embed = od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@.new && mv $@.new $@
report_schema.inc: docs/report.schema.json
	$(AM_V_GEN)$(embed)
report_style.inc: %D%/page.css
	$(AM_V_GEN)$(embed)

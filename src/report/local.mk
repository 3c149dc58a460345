libcontrol_a_SOURCES += \
	%D%/terminal.c \
	%D%/terminal.h \
	%D%/text.c \
	%D%/text.h \
	%D%/text_findings.c \
	%D%/text_layout.c

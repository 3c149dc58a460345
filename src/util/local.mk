libbase_a_SOURCES += \
	%D%/base.c \
	%D%/base.h \
	%D%/channel.c \
	%D%/channel.h \
	%D%/helpers.c \
	%D%/helpers.h \
	%D%/lines.c \
	%D%/lines.h \
	%D%/net.c \
	%D%/net.h \
	%D%/outfile.c \
	%D%/outfile.h \
	%D%/process.c \
	%D%/process.h \
	%D%/text.c \
	%D%/text.h \
	%D%/token.c \
	%D%/token.h

libcontrol_a_SOURCES += \
	%D%/claims.c \
	%D%/claims.h \
	%D%/rehearsal.c \
	%D%/rehearsal.h \
	%D%/selftest.c \
	%D%/selftest.h

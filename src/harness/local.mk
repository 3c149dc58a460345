libchecks_a_SOURCES += \
	%D%/barrier.c \
	%D%/calls.c \
	%D%/check.h \
	%D%/comm.c \
	%D%/devices.c \
	%D%/guard.c \
	%D%/harness.h \
	%D%/line.c \
	%D%/reduction.c \
	%D%/resources.c

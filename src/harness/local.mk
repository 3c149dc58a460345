libchecks_a_SOURCES += \
	%D%/arena.c \
	%D%/barrier.c \
	%D%/batch.h \
	%D%/batch_layout.c \
	%D%/batch_report.c \
	%D%/calls.c \
	%D%/check.h \
	%D%/collectives.c \
	%D%/comm.c \
	%D%/devices.c \
	%D%/guard.c \
	%D%/harness.h \
	%D%/line.c \
	%D%/log_tap.c \
	%D%/meetings.c \
	%D%/offload.c \
	%D%/region.c \
	%D%/region.h \
	%D%/resources.c \
	%D%/samples.c \
	%D%/streams.c \
	%D%/trial.c \
	%D%/trial.h \
	%D%/verdicts.c \
	%D%/wrong_data.c

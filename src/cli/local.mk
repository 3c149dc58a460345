libcontrol_a_SOURCES += \
	%D%/commands.h \
	%D%/list.c \
	%D%/options.c \
	%D%/options.h \
	%D%/outputs.c \
	%D%/outputs.h \
	%D%/run.c \
	%D%/selection.c \
	%D%/selection.h \
	%D%/sim.c \
	%D%/values.c \
	%D%/values.h

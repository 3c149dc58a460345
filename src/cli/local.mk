libcontrol_a_SOURCES += \
	%D%/check_options.c \
	%D%/commands.h \
	%D%/launch_options.c \
	%D%/launch_options.h \
	%D%/list.c \
	%D%/option_table.h \
	%D%/options.c \
	%D%/options.h \
	%D%/output_options.c \
	%D%/output_options.h \
	%D%/outputs.c \
	%D%/outputs.h \
	%D%/program_options.c \
	%D%/program_options.h \
	%D%/run.c \
	%D%/selection.c \
	%D%/selection.h \
	%D%/sim.c \
	%D%/values.c \
	%D%/values.h

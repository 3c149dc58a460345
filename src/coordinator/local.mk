libcontrol_a_SOURCES += \
	%D%/admission.c \
	%D%/admission.h \
	%D%/coordinator.c \
	%D%/coordinator.h \
	%D%/launch.c \
	%D%/launch.h \
	%D%/policy.c \
	%D%/policy.h \
	%D%/record.c \
	%D%/record.h \
	%D%/reports.c \
	%D%/steps.c \
	%D%/team.c \
	%D%/team.h

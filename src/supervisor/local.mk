libcontrol_a_SOURCES += \
	%D%/capture.c \
	%D%/capture.h \
	%D%/child.c \
	%D%/child.h \
	%D%/environment.c \
	%D%/environment.h \
	%D%/gpu_count.c \
	%D%/gpu_count.h \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/shield.c \
	%D%/supervisor.c \
	%D%/supervisor.h

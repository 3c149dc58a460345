libchecks_a_SOURCES += \
	%D%/backend.c \
	%D%/backend.h

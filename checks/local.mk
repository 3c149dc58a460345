libchecks_a_SOURCES += \
	%D%/barrier.c \
	%D%/binding.c \
	%D%/mpi.c \
	%D%/reduce.c \
	%D%/registry.c

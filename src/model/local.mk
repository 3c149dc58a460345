libbase_a_SOURCES += \
	%D%/catalogue.h \
	%D%/cause.c \
	%D%/cause.h \
	%D%/finding.c \
	%D%/finding.h \
	%D%/job.c \
	%D%/job.h \
	%D%/outcome.c \
	%D%/outcome.h \
	%D%/position.c \
	%D%/position.h \
	%D%/rankset.c \
	%D%/rankset.h

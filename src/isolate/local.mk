libcontrol_a_SOURCES += \
	%D%/interplay.c \
	%D%/ledger.c \
	%D%/ledger.h \
	%D%/search.c \
	%D%/search.h

noinst_HEADERS += src/oracle/oracle.h

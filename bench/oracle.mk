EXTRA_PROGRAMS += bench/oracle
bench_oracle_SOURCES = bench/oracle.c
bench_oracle_LDADD = $(worker_libraries) $(JANSSON_LIBS)

EXTRA_DIST += %D%/flakes.sh %D%/lib.sh %D%/run.sh docs/performance.md

EXTRA_PROGRAMS += bench/empty-mpi
bench_empty_mpi_SOURCES = %D%/empty-mpi.c
bench_empty_mpi_CPPFLAGS = $(MPICH_CFLAGS)
bench_empty_mpi_LDADD = $(MPICH_LIBS)

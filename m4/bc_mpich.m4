# BC_MPICH: sets MPICH_CFLAGS, MPICH_LIBS and MPIEXEC.
# MPICH is asked for by name, because mpicc and mpiexec may belong to Open MPI.
AC_DEFUN([BC_MPICH], [
PKG_CHECK_MODULES([MPICH], [mpich], [],
  [AC_MSG_ERROR([MPICH was not found. Install libmpich-dev, add its lib/pkgconfig to
PKG_CONFIG_PATH, or set MPICH_CFLAGS and MPICH_LIBS.])])

bc_mpich_prefix=`$PKG_CONFIG --variable=prefix mpich 2>/dev/null`
bc_mpich_libdir=`$PKG_CONFIG --variable=libdir mpich 2>/dev/null`
AS_CASE([$bc_mpich_libdir],
  ['' | /usr/lib* | /lib*], [],
  [MPICH_LIBS="$MPICH_LIBS -Wl,-rpath,$bc_mpich_libdir"])

AC_ARG_VAR([MPIEXEC], [MPICH's launcher, which "bindcheck run -n" starts ranks with])
AC_PATH_PROGS([MPIEXEC], [mpiexec.hydra mpiexec.mpich], [],
  [$bc_mpich_prefix/bin$PATH_SEPARATOR$PATH])
AS_IF([test -z "$MPIEXEC"],
  [AC_MSG_ERROR([MPICH's mpiexec.hydra was not found. Install mpich, or set MPIEXEC.])])
])

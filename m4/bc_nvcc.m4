# BC_NVCC: finds the optional CUDA compiler. Sets HAVE_NVCC, NVCC_GPUS and NVCC_PTX_ARCH, and
# defines NVCC_MAJOR. One that was asked for must work; one that was only found need not.
AC_DEFUN([BC_NVCC], [
AC_ARG_VAR([NVCC], [the CUDA compiler for the GPU kernels, or "no" to build without them])
AC_ARG_VAR([NVCCFLAGS], [more flags for it, such as -ccbin g++-12])
bc_asked_nvcc=$NVCC
AS_IF([test -z "$NVCC"],
  [AC_PATH_PROG([NVCC], [nvcc], [no],
    [${CUDA_HOME:+$CUDA_HOME/bin$PATH_SEPARATOR}$PATH$PATH_SEPARATOR/usr/local/cuda/bin])])

have_nvcc=no
AS_IF([test "$NVCC" != no], [
  AC_MSG_CHECKING([whether $NVCC is of CUDA 12 or newer, and compiles])
  bc_nvcc_major=`$NVCC --version 2>&AS_MESSAGE_LOG_FD | sed -n 's/.*release \([[0-9]]*\)\..*/\1/p'`
  # Machine code also runs on the later GPUs of its major version.
  NVCC_GPUS=`$NVCC --list-gpu-code 2>&AS_MESSAGE_LOG_FD |
    grep -xE 'sm_(70|75|80|90|100|120)' | sort -t_ -k2n | paste -sd, -`
  NVCC_PTX_ARCH=`echo "$NVCC_GPUS" | sed 's/,.*//; s/sm/compute/'`
  echo '__global__ void kernel(void) {}' >conftest.cu
  AS_IF([test "0$bc_nvcc_major" -ge 12 &&
         $NVCC $NVCCFLAGS --fatbin --no-compress --gpu-architecture="$NVCC_PTX_ARCH" \
           -o conftest.fatbin conftest.cu >&AS_MESSAGE_LOG_FD 2>&1],
    [have_nvcc=yes
     AC_DEFINE_UNQUOTED([NVCC_MAJOR], [$bc_nvcc_major], [The CUDA version of the kernels])])
  rm -f conftest.cu conftest.fatbin
  AC_MSG_RESULT([$have_nvcc])
  AS_IF([test "$have_nvcc" = no && test -n "$bc_asked_nvcc"],
    [AC_MSG_ERROR([$NVCC cannot build the kernels; see config.log, or give NVCC=no])])
])
AC_SUBST([NVCC_GPUS])
AC_SUBST([NVCC_PTX_ARCH])
AM_CONDITIONAL([HAVE_NVCC], [test "$have_nvcc" = yes])
])

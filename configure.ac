AC_INIT([Tenure], [0.1.0], [], [tenure])
AC_CONFIG_SRCDIR([src/tenure.h])
AC_CONFIG_AUX_DIR([aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])

AS_CASE([$host], [x86_64-*-linux-gnu], [],
  [AC_MSG_ERROR([Tenure needs x86-64 Linux with glibc, not $host])])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if !defined __x86_64__ || !defined __LP64__
#error
#endif
]])], [], [AC_MSG_ERROR([Tenure needs a compiler for 64-bit x86-64, and '$CC $CFLAGS' is not one])])
AC_CHECK_FUNC([_dl_find_object], [], [AC_MSG_ERROR([Tenure needs glibc 2.35 or later])])

# Only libunwind's headers are used here: the library opens it privately at run time.
PKG_CHECK_MODULES([UNWIND], [libunwind-generic])
PKG_CHECK_VAR([UNWIND_LIBDIR], [libunwind-generic], [libdir])
AC_DEFINE_UNQUOTED([UNWIND_DIRECTORY], ["$UNWIND_LIBDIR"])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([DW], [libdw libelf zlib])
AC_CHECK_LIB([iberty], [rust_demangle], [:], [AC_MSG_ERROR([Tenure needs libiberty])])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c])
AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([Tenure needs protoc-c])])
# Only the header: --debuginfod opens the library at run time.
AC_CHECK_HEADER([elfutils/debuginfod.h], [], [AC_MSG_ERROR([Tenure needs libdebuginfod])])
AC_ARG_VAR([DYGRAPHS], [the path of dygraph.min.js, version 2, which draws the HTML timeline])
: "${DYGRAPHS:=/usr/share/javascript/dygraphs/dygraph.min.js}"
AS_IF([test ! -f "$DYGRAPHS"],
  [AC_MSG_WARN([$DYGRAPHS is missing, so HTML reports will have no chart; DYGRAPHS=FILE names another])
   DYGRAPHS=])
PKG_CHECK_MODULES([CMOCKA], [cmocka])

# Only the collector benchmark uses libgc.
PKG_CHECK_MODULES([LIBGC], [bdw-gc], [have_libgc=yes], [have_libgc=no])
AM_CONDITIONAL([HAVE_LIBGC], [test "$have_libgc" = yes])

AC_CONFIG_FILES([Makefile tenure.pc])
AC_OUTPUT

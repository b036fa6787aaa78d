ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings
AM_CFLAGS = -std=gnu11 $(WARNINGS)

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
TESTS =
EXTRA_DIST = bootstrap
CLEANFILES =

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = tenure.pc

include src/library.am
include src/cli/cli.am
include tests/tests.am
include bench/bench.am

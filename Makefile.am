ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings
# CI sets STRICT_WARNINGS; a newer compiler's warnings must not break a user's build.
AM_CFLAGS = -std=gnu11 $(WARNINGS) $(STRICT_WARNINGS)

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS = examples/leak
noinst_LTLIBRARIES =
TESTS =
EXTRA_DIST = bootstrap
CLEANFILES = examples/leak

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = tenure.pc

include src/library.am
include src/cli/cli.am
include tests/tests.am
include tests/audit/audit-tests.am
include tests/objects/objects-tests.am
include tests/compaction/compaction-tests.am
include bench/bench.am
include tests/world/world.am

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

# As in the source tree, so that the links between them hold.
dist_doc_DATA = README.md NEWS
pagesdir = $(docdir)/docs
dist_pages_DATA = $(wildcard $(srcdir)/docs/*)

uninstall-hook:
	for directory in '$(pagesdir)' '$(docdir)' '$(pkglibdir)'; do \
		rmdir '$(DESTDIR)'"$$directory" 2>/dev/null || :; \
	done

include src/library.am
include src/cli/cli.am
include tests/tests.am
include tests/audit/audit-tests.am
include tests/objects/objects-tests.am
include tests/compaction/compaction-tests.am
include tests/faults/faults.am
include tests/sanitize/sanitize.am
include tests/fuzz/fuzz.am
include bench/bench.am
include tests/world/world.am
include tests/systems/systems.am

clean-local:
	rm -rf fuzz sanitized

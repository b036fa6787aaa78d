/* LeakSanitizer's interface, for the programs that were written for it. */
#include <errno.h>
#include <unistd.h>

#include "modes/audit.h"
#include "runtime/leak_check.h"
#include "runtime/runtime.h"
#include "tenure.h"

void __lsan_disable(void);
void __lsan_enable(void);
void __lsan_ignore_object(const void *pointer);
void __lsan_register_root_region(const void *start, size_t size);
void __lsan_unregister_root_region(const void *start, size_t size);
void __lsan_do_leak_check(void);
int __lsan_do_recoverable_leak_check(void);

static bool audits(void) { return runtime_mode() == &audit_mode; }

EXPORT void __lsan_disable(void) { audit_mode_ignore_new_blocks(true); }

EXPORT void __lsan_enable(void) { audit_mode_ignore_new_blocks(false); }

EXPORT void __lsan_ignore_object(const void *pointer) {
    if (audits()) audit_mode_ignore_block((uintptr_t)pointer);
}

static void change_roots(int (*change)(const void *, size_t), const void *start, size_t size) {
    int program_errno = errno;
    if (audits() || runtime_collects()) change(start, size);
    errno = program_errno;
}

EXPORT void __lsan_register_root_region(const void *start, size_t size) {
    change_roots(tenure_add_roots, start, size);
}

EXPORT void __lsan_unregister_root_region(const void *start, size_t size) {
    change_roots(tenure_remove_roots, start, size);
}

EXPORT int __lsan_do_recoverable_leak_check(void) { return audits() && leak_check_run(); }

EXPORT void __lsan_do_leak_check(void) {
    if (audits() && leak_check_run()) _exit(LEAK_CHECK_STATUS);
}

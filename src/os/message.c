#include "os/message.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "os/call.h"
#include "os/signals.h"

enum { LINE_BYTES = 512 };

void (*os_before_abort)(void);

void os_write_quietly(int descriptor, const char *text, size_t length) {
    if (LOAD(os_filter_is_set) && !os_call_is_allowed(rt_sigprocmask, SIG_BLOCK)) return;
    os_signal_set risks = os_signal_bit(SIGPIPE) | os_signal_bit(SIGXFSZ);
    os_signal_set before = os_signals_block(risks);
    os_signal_set pending = before & risks ? os_signals_pending() : 0;
    long written = 0;
    while (length &&
           ((written = os_call(write, descriptor, text, length)) > 0 || written == -EINTR)) {
        if (written < 0) continue;
        text += written;
        length -= (size_t)written;
    }
    os_signal_set raised = written == -EPIPE   ? os_signal_bit(SIGPIPE)
                           : written == -EFBIG ? os_signal_bit(SIGXFSZ)
                                               : 0;
    /* A signal that we may not take back stays blocked. */
    if (raised & ~pending &&
        os_call(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised) == -EPERM)
        before |= raised;
    os_signals_set_mask(before);
}

__attribute__((format(printf, 1, 0))) static void print(const char *format, va_list arguments) {
    char line[LINE_BYTES];
    size_t length = text_format(line, sizeof line, "tenure: ");
    length += text_vformat(line + length, sizeof line - length, format, arguments);
    line[length++] = '\n';
    os_write_quietly(STDERR_FILENO, line, length);
}

void os_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
}

void os_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    if (os_before_abort) os_before_abort();
    abort();
}

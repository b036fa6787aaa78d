#include "os/message.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "os/call.h"
#include "os/signals.h"

enum { LINE_BYTES = 512 };

void os_write_quietly(int descriptor, const char *text, size_t length) {
    os_signal_set broken_pipe = os_signal_bit(SIGPIPE), before = os_signals_block(broken_pipe);
    bool was_pending = before & broken_pipe && os_signals_pending() & broken_pipe;
    long written = 0;
    while (length &&
           ((written = os_call(write, descriptor, text, length)) > 0 || written == -EINTR)) {
        if (written < 0) continue;
        text += written;
        length -= (size_t)written;
    }
    if (written == -EPIPE && !was_pending)
        os_call(rt_sigtimedwait, &broken_pipe, NULL, &(struct timespec){0}, sizeof broken_pipe);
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
    abort();
}

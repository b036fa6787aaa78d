#include "os/terminal.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>

#include "os/call.h"
#include "os/clock.h"

struct terminal_reads os_terminal_reads(int descriptor) {
    struct termios settings = {0};
    unsigned number;
    /* The master of a pseudo-terminal reports its slave's settings, and does not obey them. */
    if (os_call(ioctl, descriptor, TCGETS, &settings) != 0 || settings.c_lflag & ICANON ||
        os_call(ioctl, descriptor, TIOCGPTN, &number) == 0)
        return (struct terminal_reads){0};
    return (struct terminal_reads){settings.c_cc[VMIN], settings.c_cc[VTIME] * (SECOND / 10)};
}

#pragma once

/* Passes on a call that was made through syscall(2). A wait is made again after a stop. */
long pass_on_raw_call(long number, const long argument[6]);

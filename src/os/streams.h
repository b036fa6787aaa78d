/* Standard output and error as they were at the start, for what is printed later. The program may
 * close one, often in an exit handler, or put another file at its number. But whoever reads a pipe,
 * a socket or a terminal waits until every copy of it is closed, so none is made before the process
 * is ending. A stream is named by its descriptor. */
#pragma once

#include <unistd.h>

/* Call one of these from the constructor. With the first, output lasts only as long as the
 * program's own descriptor. The second may allocate, and may be called again. */
void os_stream_recognise(int stream);
void os_stream_keep(int stream);

/* Call when the process starts to end, before the program's handlers run. */
void os_streams_hold(void);

/* These return -1 if the file is out of reach. The second may open it, and leaves it open. */
int os_stream(int stream);
int os_stream_at_end(int stream);

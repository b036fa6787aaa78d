/* Libraries that the program opens by path. It may have unpacked one, and delete it before the
 * report is made; so the file is kept within reach, and then goes into the snapshot. */
#pragma once

#include "os/image.h"

/* Call before the library is opened. */
void plugins_note(const char *name);

/* The file that was last opened under this name, or NULL. Needs the lock of the sites. */
const struct os_file_image *plugins_find(const char *name);

/* Ties handles, finalizers and moving into the list of roots and into each collection. */
#pragma once

/* Call before pause_enable. */
void objects_prepare(void);

/* Serves tenure inspect, stats and control, and the timer of idle compaction. */
#pragma once

/* Call from the constructor, once pauses are enabled. */
void requests_start(void);

/* Shows anew whether the process listens: after fork, or when its seccomp filters change. */
void requests_show_sign(void);

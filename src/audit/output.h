/* Assembles a snapshot's bytes in an area. After any failure the rest is ignored. */
#pragma once

#include "audit/snapshot_format.h"
#include "os/area.h"

void output_begin(enum area_name area);

/* The records that follow belong to this section. */
void output_section(enum snapshot_section_type type, size_t record_bytes);
void output_records(const void *records, size_t count);

/* Returns the string's offset. Strings lie in the order of these calls. */
uint32_t output_string(const char *text, size_t length);

/* Call before output_frame, which takes a number of frames.h and returns the frame's index in the
 * snapshot. */
bool output_prepare_frames(void);
uint32_t output_frame(uint32_t frame);

/* Writes the frames that were asked for, and the modules. */
void output_frames_and_modules(void);

/* Adds the strings and the header. Returns the length, or 0 if memory ran out. */
size_t output_finish(void);

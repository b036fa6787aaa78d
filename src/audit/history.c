#include "audit/history.h"

#include "audit/output.h"
#include "profile/store.h"

void history_write(void) {
    struct snapshot_history history = tally_read_history(the_tally);
    output_section(SECTION_HISTORY, sizeof history);
    output_records(&history, 1);
    output_section(SECTION_TIMELINE, sizeof(struct snapshot_point));
    for (size_t index = 0; index <= the_tally->latest_point; index++) {
        struct snapshot_point point = the_tally->points[index];
        for (size_t rank = 0; rank < POINT_SITES; rank++)
            point.frames[rank] = output_frame(point.frames[rank]);
        output_records(&point, 1);
    }
}

/* Where in a scan each thread can start. All the threads walk its chunks, as a GPU does in
 * kernels/math/jpeg/huffman.h, but each takes a run of them and so has only one start to guess. */
#ifndef GP_KERNELS_CPU_JPEG_INDEX_H
#define GP_KERNELS_CPU_JPEG_INDEX_H

#include "kernels/base/size.h"
#include "kernels/cpu/jpeg/loops.h"

/* Optional: is told which of the file's bytes a thread has just read, on that thread. */
typedef struct gp_scan_observer {
    void (*passed)(const void *context, gp_range bytes);
    const void *context;
} gp_scan_observer;

typedef struct gp_scan_index {
    gp_origin *origins; /* to be freed */
    int count;
} gp_scan_index;

/* Cuts the lookup's scan anew. The count is 0 unless the scan is whole and there was memory. */
gp_scan_index gp_scan_index_make(gp_scan_lookup *lookup, const gp_jpeg_loops *loops, int threads,
                                 gp_scan_observer observer);

/* Moves the cursor to the last chunk that starts at or before this block, unless it is past that.
 */
void gp_scan_index_approach(const gp_scan_index *index, const gp_scan_lookup *lookup, int block,
                            gp_scan_cursor *cursor);

#endif

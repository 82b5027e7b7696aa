/* The inner loops of the CPU's JPEG codec, which are a part of gp_dsp. */
#ifndef GP_KERNELS_CPU_JPEG_LOOPS_H
#define GP_KERNELS_CPU_JPEG_LOOPS_H

#include "kernels/cpu/jpeg/lookup.h"
#include "kernels/math/jpeg/encode.h"

/* The bytes before and after a decoded plane's row that may be read. */
enum { GP_PLANE_MARGIN = 128 };

/* One row of each plane. */
typedef struct gp_plane_rows {
    uint8_t *of[3];
} gp_plane_rows;

/* The bits of a row of MCUs. Each component's first DC is coded against the row above, which
 * another thread may have, so it is left out. A segment follows each of those gaps. */
typedef struct gp_coded_row {
    gp_segment segments[3];
    int first_dc[3], last_dc[3];
} gp_coded_row;

/* Where an encoder is in its words. */
typedef struct gp_code_writer {
    uint32_t *words;
    uint32_t next;
    uint64_t bits; /* The last `count` are not yet in a word. */
    int count;
} gp_code_writer;

enum { GP_GROUP_WORDS = GP_GROUP_MCUS * GP_MOST_MCU_BLOCKS * GP_BLOCK_WORDS + 4 };

/* The picture's rows that one row of MCUs covers. */
typedef struct gp_mcu_pixels {
    const gp_jpeg_frame *frame;
    const gp_coding_tables *tables; /* for luma and for chroma */
    const uint8_t *pixels;
    int rows;
} gp_mcu_pixels;

typedef struct gp_jpeg_loops {
    /* gp_scan_chunk_walk. */
    gp_scan_chunk (*walk)(const gp_scan_lookup *lookup, int index, int state);

    /* These three are false if the scan is damaged or unusual. The first goes on to block `end`.
     * The second reads a group of a row of MCUs, with each block's levels in the scan's order. The
     * third makes that group's part of the planes, from these rows down. */
    bool (*skip)(const gp_scan_lookup *lookup, gp_scan_cursor *cursor, int end);
    bool (*read)(const gp_scan_lookup *lookup, gp_scan_cursor *cursor, int group,
                 gp_block_lanes *sets);
    bool (*transform)(const gp_scan_lookup *lookup, const gp_block_lanes *sets, int group,
                      const gp_plane_rows *planes, const int64_t pitches[3]);

    /* Row `y` of the pixels. Each row of chroma must have its edge samples once more beside it. */
    void (*merge)(const gp_jpeg_frame *frame, const gp_plane_rows *near, const gp_plane_rows *far,
                  int y, uint8_t *out);

    /* Takes a row's groups in turn. The writer needs room for GP_GROUP_WORDS more. */
    void (*encode)(const gp_mcu_pixels *in, int group, gp_code_writer *out, gp_coded_row *row);
} gp_jpeg_loops;

#endif

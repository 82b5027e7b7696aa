/* One file of a pair, open at one of its frames. Pages that are not one stack, and auxiliary
 * pictures, count as frames too. Each failure's message starts with the file's name. */
#ifndef GP_COMPARE_MEASURE_SIDE_H
#define GP_COMPARE_MEASURE_SIDE_H

#include "src/compare/measure/comparison.h"
#include "src/io/reader.h"

/* Start from a zeroed struct. */
typedef struct gp_side {
    gp_reader input;
    const gp_comparison *comparison;
    const struct gp_side *other; /* which shares --max-memory with this one */
    const char *path;
    gp_file_part part;
    const gp_desc *raw; /* or NULL */
    int64_t frame;      /* the last that was read, from 0 */
    const void *on_gpu; /* the frame's samples there too, or NULL */
    gp_buffer made[2];  /* for a frame that was brought to another form */
} gp_side;

/* Puts the file's name before the message of a failure, and returns the status. */
int gp_side_error_context(const gp_side *side, int status, gp_error *err);

/* Whether two files that gp_reader_peek has opened have the same bytes, and would be decoded in the
 * same way. It does not look at plain formats, whose samples are as quick to compare. */
bool gp_sides_are_copies(gp_side sides[GP_SIDES]);

/* Reads the first frame of a file that gp_reader_peek has opened. */
int gp_side_decode(gp_side *side, gp_reading reading, gp_error *err);

/* The name of the frame that was last read, if the file has several arrays; or NULL. */
const char *gp_side_array(const gp_side *side);

/* After GP_READ_HEADER: how many frames of its shape the file has, or 0 if it has others too. */
int64_t gp_side_frames_by_header(const gp_side *side);

/* A still picture with its data, whose file holds nothing else. */
typedef struct gp_decoded_picture {
    const gp_format *format;
    gp_tensor image;
    const void *on_gpu;
} gp_decoded_picture;

/* Takes it in place of opening and decoding the file. */
void gp_side_adopt(gp_side *side, const gp_decoded_picture *picture);

/* Returns GP_OK, GP_NO_MORE_MEMBERS or a failure. */
int gp_side_next_frame(gp_side *side, gp_error *err);

/* Lets the file be decoded again. */
void gp_side_rewind(gp_side *side);

/* Goes back to a frame that was read before. */
int gp_side_seek(gp_side *side, int64_t frame, gp_error *err);

/* Gives the frame its data, if it is still in the file. */
int gp_side_fetch_all(gp_side *side, gp_error *err);

/* Puts the frame's axes in the order of `layout`, if that has the same ones. */
int gp_side_align(gp_side *side, const char *layout, gp_error *err);

/* Comes after the last frames. Fails if either file holds data that its reader could not give, or
 * if both were converted from CMYK or Lab, unless the two have the same bytes. */
int gp_sides_check_unread(gp_side sides[GP_SIDES], gp_error *err);

#endif

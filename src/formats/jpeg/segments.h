/* A JPEG file's segments, and what follows its end, walked without decoding. */
#ifndef GP_FORMATS_JPEG_SEGMENTS_H
#define GP_FORMATS_JPEG_SEGMENTS_H

#include "src/formats/format.h"

#define GP_MORE_XMP_PREFIX "http://ns.adobe.com/xmp/extension/\0"
#define GP_PHOTOSHOP_PREFIX "Photoshop 3.0\0"

typedef enum gp_segment_kind {
    GP_SEGMENT_IDLE, /* Tables, padding, previews, and what a writer says of its own coding. */
    GP_SEGMENT_SCAN,
    GP_SEGMENT_JFIF,
    GP_SEGMENT_EXIF,
    GP_SEGMENT_XMP,
    GP_SEGMENT_MORE_XMP,
    GP_SEGMENT_ICC,
    GP_SEGMENT_PHOTOSHOP,
    GP_SEGMENT_COMMENT,
    GP_SEGMENT_MPF,
    GP_SEGMENT_GAIN_MAP,
    GP_SEGMENT_THERMAL,
    GP_SEGMENT_BOXES, /* Content credentials or JPEG XT's layers, which hold for these samples only.
                       */
    GP_SEGMENT_UNKNOWN,
} gp_segment_kind;

typedef struct gp_jpeg_segment {
    int marker;
    gp_segment_kind kind;
    gp_span data;
    gp_span body; /* what follows the prefix that tells its kind */
} gp_jpeg_segment;

/* Takes the next segment that has a length, passing over coded data. False at the picture's end,
 * where it leaves `*at`. A picture that lacks its end marker ends where another starts. */
bool gp_jpeg_next_segment(const gp_source *source, size_t *at, gp_jpeg_segment *found);

/* Reports the segments and the trailing data that the tensor leaves out, and offers the JPEGs that
 * follow the first as members, for `jpeg` to read. This does nothing unless the source asks for it.
 */
int gp_jpeg_survey(const gp_format *jpeg, const gp_source *source, const gp_tensor *tensor,
                   gp_error *err);

#endif

/* An EXIF block as a list of checked tags, which can be edited and saved again. */
#ifndef GP_FORMATS_METADATA_EXIF_TAGS_H
#define GP_FORMATS_METADATA_EXIF_TAGS_H

#include "src/formats/exif.h"

#include <libexif/exif-ifd.h>
#include <libexif/exif-tag.h>

enum { GP_EXIF_MAX_TAGS = 512 };

typedef struct gp_fraction {
    uint32_t numerator, denominator;
} gp_fraction;

typedef struct gp_exif_tag {
    ExifIfd directory;
    uint16_t id, type;
    uint32_t count, bytes;
    const uint8_t *values; /* in the block, or `own` once they have been set */
    uint8_t own[8];
    bool edited, removed;
} gp_exif_tag;

/* The thumbnail's directory is not among them. */
typedef struct gp_exif_tags {
    gp_span block; /* borrowed */
    bool big_endian;
    bool damaged; /* The block holds something that could not be read. */
    gp_ifd directories[EXIF_IFD_COUNT];
    int count;
    gp_exif_tag tags[GP_EXIF_MAX_TAGS];
} gp_exif_tags;

/* Takes any bytes, or none. */
void gp_exif_tags_load(gp_exif_tags *exif, gp_span block);

/* Returns NULL if there is no such tag. */
gp_exif_tag *gp_exif_tags_find(gp_exif_tags *exif, ExifIfd directory, uint16_t id);

void gp_exif_tags_remove(gp_exif_tags *exif, ExifIfd directory, uint16_t id);

/* Finds a tag of the first directory, or adds one whose value must then be set. */
gp_exif_tag *gp_exif_tags_need(gp_exif_tags *exif, uint16_t id);

/* These do nothing if `tag` is NULL. The text has three letters. */
void gp_exif_set_integer(const gp_exif_tags *exif, gp_exif_tag *tag, uint32_t value);
void gp_exif_set_fraction(const gp_exif_tags *exif, gp_exif_tag *tag, gp_fraction value);
void gp_exif_set_text(gp_exif_tag *tag, const char *text);

/* Both give `out` an EXIF blob, unless there are no tags. Packing makes a new block that holds only
 * the tags. Patching leaves every value where it was, because maker notes hold offsets. */
int gp_exif_tags_pack(const gp_exif_tags *exif, gp_blob_buffers *buffers, gp_tensor *out,
                      gp_error *err);
int gp_exif_tags_patch(const gp_exif_tags *exif, gp_blob_buffers *buffers, gp_tensor *out,
                       gp_error *err);

#endif

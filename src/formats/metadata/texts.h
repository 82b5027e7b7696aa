/* The keywords and texts of GP_BLOB_TEXT, and the blocks that ImageMagick spells out in them. */
#ifndef GP_FORMATS_METADATA_TEXTS_H
#define GP_FORMATS_METADATA_TEXTS_H

#include "src/formats/source.h"

#define GP_COMMENT "Comment"
#define GP_RAW_PROFILE "Raw profile type "

typedef struct gp_keyed_text {
    const char *keyword, *text;
} gp_keyed_text;

/* Adds a keyword or a text, which has no NUL. It is taken as Latin-1, unless it may be UTF-8 and is
 * valid as that. */
int gp_text_blob_add(const gp_source *source, gp_span string, bool may_be_utf8, gp_tensor *tensor,
                     gp_error *err);

/* Takes a string, and the NUL after it. */
gp_span gp_take_string(gp_span *from);

gp_span gp_span_of(const char *string);

/* Takes the next from `rest`, or returns false. */
bool gp_texts_next(gp_span *rest, gp_keyed_text *found);

int gp_texts_append(gp_blob_buffers *buffers, gp_keyed_text text, gp_tensor *tensor, gp_error *err);

/* The bytes that a raw profile spells, to free, or NULL if out of memory. A damaged one gives a
 * size of 0. */
uint8_t *gp_raw_profile_decode(const char *text, size_t *size);

/* Adds a text that spells these bytes. The type is a word such as "iptc". */
int gp_raw_profile_append(gp_blob_buffers *buffers, const char *type, gp_span bytes,
                          gp_tensor *tensor, gp_error *err);

#endif

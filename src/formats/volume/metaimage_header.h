/* The header of a MetaImage, as the values of its keys. */
#ifndef GP_FORMATS_VOLUME_METAIMAGE_HEADER_H
#define GP_FORMATS_VOLUME_METAIMAGE_HEADER_H

#include "src/formats/metadata/texts.h"

#define GP_LAST_KEY "ElementDataFile"

enum { GP_META_DIMS = GP_MAX_SPATIAL + 1 };

typedef enum gp_meta_key {
    GP_KEY_OBJECT,
    GP_KEY_DIMS,
    GP_KEY_SIZE,
    GP_KEY_TYPE,
    GP_KEY_CHANNELS,
    GP_KEY_SPACING,
    GP_KEY_ORIGIN,
    GP_KEY_DIRECTION,
    GP_KEY_BINARY,
    GP_KEY_BIG_ENDIAN,
    GP_KEY_COMPRESSED,
    GP_KEY_SKIPPED,
    GP_KEY_DATA,
    GP_KEYS
} gp_meta_key;

typedef struct gp_meta_header {
    const char *values[GP_KEYS]; /* NULL for a key that is not there */
    const char *names[GP_KEYS];  /* of the synonym that counts */
    char *text;                  /* which the values point into */
    size_t size;                 /* in the file */
} gp_meta_header;

/* Gives the tensor the other keys. The caller frees `h->text`, even if this fails. */
int gp_meta_parse(const gp_source *source, gp_meta_header *h, gp_tensor *tensor, gp_error *err);

/* Adds a key to GP_BLOB_METAIMAGE. Its value must be one line. */
int gp_meta_keys_append(gp_blob_buffers *buffers, gp_keyed_text key, gp_tensor *tensor,
                        gp_error *err);

/* These two turn ElementType into a dtype and back. */
int gp_meta_dtype(const gp_meta_header *h, gp_dtype *dtype, gp_error *err);
const char *gp_meta_type_name(gp_dtype dtype);

#endif

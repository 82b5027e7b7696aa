/* Taking personal and stale fields out of a header's free text. */
#ifndef GP_FORMATS_METADATA_REDACT_H
#define GP_FORMATS_METADATA_REDACT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* UTF-16 if it is wide, and otherwise any coding that includes ASCII. */
typedef struct gp_free_text {
    uint8_t *bytes;
    size_t size;
    bool wide, big_endian;
} gp_free_text;

/* Removes each member of JSON, and each line `NAME: VALUE` or `NAME=VALUE`, whose name is personal.
 * All else keeps its bytes, and moves up. Returns the size that is left. */
size_t gp_redact(gp_free_text text);

/* Likewise removes each line `NAME: VALUE` whose DICOM tag these GP_CHANGED_ flags make false. */
size_t gp_drop_stale_tags(gp_free_text text, unsigned changes);

/* As gp_is_personal, for a text that is only a name. */
bool gp_is_personal_text(gp_free_text name);

#endif

/* Making and walking GP_BLOB_TEXT. */
#ifndef GP_FORMATS_TEXT_BLOB_H
#define GP_FORMATS_TEXT_BLOB_H

#include "src/formats/source.h"

/* Adds a keyword or a text, which has no NUL. It is taken as Latin-1, unless it may be UTF-8 and is
 * valid as that. */
int gp_text_blob_add(const gp_source *source, gp_span string, bool may_be_utf8, gp_tensor *tensor,
                     gp_error *err);

/* Takes a string, and the NUL after it. */
gp_span gp_take_string(gp_span *from);

gp_span gp_span_of(const char *string);

#endif

/* Saying in XMP what IPTC and PNG's texts say, for an output that has no place for them. A property
 * that the XMP has already stays as it is. */
#ifndef GP_FORMATS_METADATA_TRANSLATE_H
#define GP_FORMATS_METADATA_TRANSLATE_H

#include "src/formats/metadata/xmp.h"

void gp_translate_iptc(gp_span iptc, gp_xmp *xmp);
void gp_translate_texts(gp_span texts, bool comments, gp_xmp *xmp);

/* Whether XMP has a property for this data set or keyword. */
bool gp_translates_iptc(int id);
bool gp_translates_keyword(const char *keyword);

#endif

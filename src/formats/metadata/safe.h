/* What --metadata safe keeps. These are lists of what is allowed, so nothing unknown can leak. */
#ifndef GP_FORMATS_METADATA_SAFE_H
#define GP_FORMATS_METADATA_SAFE_H

#include "src/formats/metadata/exif_tags.h"

bool gp_safe_exif(const gp_exif_tag *tag);
bool gp_safe_xmp(const char *name, bool nested); /* a gp_xmp_filter */
bool gp_safe_iptc(int id);
bool gp_safe_keyword(const char *keyword);

#endif

/* Updating or dropping the metadata that an operation has made untrue. */
#ifndef GP_FORMATS_METADATA_STALE_H
#define GP_FORMATS_METADATA_STALE_H

#include "src/formats/metadata/exif_tags.h"
#include "src/formats/metadata/xmp.h"

typedef struct gp_change {
    const gp_tensor *in, *out;
    bool recoloured;         /* What the input says of its colour space is no longer true. */
    bool resolution_in_exif; /* The output has no other place for its resolution. */
} gp_change;

void gp_refresh_exif(const gp_change *change, gp_exif_tags *exif);

/* Reports the pictures that are embedded in the XMP, since they go too. */
void gp_refresh_xmp(const gp_change *change, gp_xmp *xmp, gp_omissions *lost);

bool gp_keyword_is_stale(const gp_change *change, const char *keyword);

#endif

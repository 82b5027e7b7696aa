/* IPTC's data sets, and the Photoshop resources that usually wrap them. */
#ifndef GP_FORMATS_METADATA_IPTC_H
#define GP_FORMATS_METADATA_IPTC_H

#include "src/formats/bytes.h"

/* A data set's record and number, as in 2:80. */
#define GP_IPTC_ID(record, number) ((record) << 8 | (number))

enum { GP_RESOURCE_IPTC = 0x404 };

/* A data set or a resource. */
typedef struct gp_record {
    int id;
    gp_span data;
    gp_span whole; /* with its header, and its padding if that is there */
} gp_record;

/* Each takes the next from `rest`. At the end or at damage it returns false and takes nothing. */
bool gp_iptc_next(gp_span *rest, gp_record *set);
bool gp_resource_next(gp_span *rest, gp_record *resource);

bool gp_iptc_is_preview(const gp_record *set);

/* Whether a resource, other than the IPTC, stays true of a picture that has been resampled. If not,
 * `*loss` is its name, or NULL for one that is not missed, such as a preview. */
bool gp_resource_lasts(const gp_record *resource, const char **loss);

#endif

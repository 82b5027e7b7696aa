/* The DICOM tags that converters put in the names of other formats' fields. */
#ifndef GP_FORMATS_METADATA_DICOM_H
#define GP_FORMATS_METADATA_DICOM_H

#include <stdbool.h>

/* Whether the name has a DICOM tag in it, as in "0010|0010" or "0010,0010 Patient's Name". */
bool gp_has_dicom_tag(const char *name);

/* Whether it has a tag that is not about how the scan was made or what its samples mean. */
bool gp_has_personal_tag(const char *name);

/* Whether its first tag is false after an operation with these GP_CHANGED_ flags. */
bool gp_has_stale_tag(const char *name, unsigned changes);

#endif

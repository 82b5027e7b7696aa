/* Which fields --metadata safe drops from the headers of scans, stacks and maps. Those headers hold
 * their users' own fields too, so they cannot have a list of all that is allowed. */
#ifndef GP_FORMATS_METADATA_PERSONAL_H
#define GP_FORMATS_METADATA_PERSONAL_H

#include <stdbool.h>

enum { GP_MAX_FIELD_NAME = 512 }; /* Only so much of a name is looked at. */

/* Whether a field of this name can identify a person, a place or a device. */
bool gp_is_personal(const char *name);

#endif

/* One row of a thumbnail may need most of a huge picture, so no cut into pieces would be small.
 * Such a step is fed its input as that is decoded, and the pieces start from its small result. */
#ifndef GP_ENGINE_FEEDING_H
#define GP_ENGINE_FEEDING_H

#include "src/engine/stages.h"

/* Fills `stages->fed` where that saves memory, and otherwise does nothing. The caller frees it. */
int gp_feed_first_node(gp_stages *stages, gp_error *err);

#endif

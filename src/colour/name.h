/* Says in a few words which colour space a picture is in. */
#ifndef GP_COLOUR_NAME_H
#define GP_COLOUR_NAME_H

#include "src/core/tensor.h"

typedef struct gp_colour_name {
    char text[128];
} gp_colour_name;

/* Its profile's own description, or what its tags say. Empty if it has neither. */
gp_colour_name gp_colour_space_name(const gp_tensor *picture);

#endif

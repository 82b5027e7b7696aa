/* What AVIF and HEIC files say in their boxes, beyond what their libraries tell. */
#ifndef GP_FORMATS_HEIF_CONTAINER_H
#define GP_FORMATS_HEIF_CONTAINER_H

#include "src/formats/source.h"

#include <stdio.h>

/* Reports what the file holds beyond this many pictures. An alpha plane counts as one, and tiles
 * and thumbnails do not. */
void gp_heif_survey(const gp_source *source, int64_t pictures_read);

/* How many times a sequence is played, or 0 for ever. */
int64_t gp_heif_plays(const gp_source *source);

/* Writes a sequence that has no edit lists, and adds those that make it play so many times. Its
 * headers must be of version 1, and have one time scale. This changes the bytes that it is given.
 */
void gp_heif_put_with_plays(uint8_t *bytes, size_t size, int64_t plays, FILE *file);

/* Names the colour space of a tensor that has its profile already, by H.273's code points. */
void gp_heif_name_colours(int primaries, int transfer, gp_tensor *tensor);

#endif

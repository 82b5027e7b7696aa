/* EXIF's tags, which are laid out as a TIFF's are, and the orientation that they give. */
#ifndef GP_FORMATS_EXIF_H
#define GP_FORMATS_EXIF_H

#include "src/formats/ifd.h"
#include "src/formats/source.h"

/* One more byte follows this. It should be 0, but some cameras write 0xff. */
#define GP_EXIF_PREFIX "Exif\0"
enum { GP_EXIF_PREFIX_BYTES = 6 };

/* The first directory of a classic TIFF structure. It has no entries if there is none. */
gp_ifd gp_exif_directory(const uint8_t *tiff, size_t size);

/* The number within a tag's entry, whatever count that declares, or -1 if there is no such tag. */
int64_t gp_exif_value(gp_ifd_entry entry);

/* The directory that a tag points to. It has no entries if there is none. */
gp_ifd gp_exif_subdirectory(const gp_ifd *parent, uint16_t tag);

gp_resolution gp_exif_resolution(const gp_ifd *first);

/* The functions below take an EXIF block, with or without its prefix. */

/* Keeps the block as the tensor's blob, unless it has one. Takes from it the mark of Adobe RGB, and
 * the resolution if the tensor has none. Call it between describing and orienting the tensor. */
int gp_exif_keep(const gp_source *source, const uint8_t *exif, size_t size, gp_tensor *tensor,
                 gp_error *err);

/* The same for a block in an ISO box, which starts with the offset of its TIFF structure. */
int gp_exif_keep_boxed(const gp_source *source, gp_span block, gp_tensor *tensor, gp_error *err);

/* Returns -1 if the block gives none. */
int64_t gp_exif_orientation(const uint8_t *exif, size_t size);

/* Reports the block, unless all that it says is an orientation which was applied. */
void gp_exif_omit(gp_omissions *omissions, const uint8_t *exif, size_t size, bool applied);

#endif

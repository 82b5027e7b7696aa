/* What the files of this folder share. OpenEXRCore is loaded on first use. */
#ifndef GP_FORMATS_EXR_INTERNAL_H
#define GP_FORMATS_EXR_INTERNAL_H

#include "src/core/library.h"
#include "src/formats/arrays.h"
#include "src/formats/format.h"

#include <openexr.h>

/* clang-format off */
#define GP_EXR_CALLS(X) \
    X(exr_start_read) X(exr_start_write) X(exr_finish) X(exr_get_default_error_message) \
    X(exr_get_count) X(exr_get_name) X(exr_get_storage) X(exr_get_channels) X(exr_get_compression) \
    X(exr_get_data_window) X(exr_get_display_window) X(exr_get_tile_descriptor) \
    X(exr_get_scanlines_per_chunk) X(exr_get_chunk_unpacked_size) \
    X(exr_get_attribute_count) X(exr_get_attribute_by_index) \
    X(exr_read_scanline_chunk_info) X(exr_read_tile_chunk_info) \
    X(exr_decoding_initialize) X(exr_decoding_update) X(exr_decoding_choose_default_routines) \
    X(exr_decoding_run) X(exr_decoding_destroy) \
    X(exr_add_part) X(exr_add_channel) X(exr_initialize_required_attr_simple) \
    X(exr_set_zip_compression_level) X(exr_set_pixel_aspect_ratio) X(exr_set_longname_support) \
    X(exr_attr_declare) X(exr_attr_set_string) X(exr_attr_set_float) \
    X(exr_attr_set_chromaticities) X(exr_write_header) \
    X(exr_write_scanline_chunk_info) X(exr_write_scanline_chunk) \
    X(exr_encoding_initialize) X(exr_encoding_update) X(exr_encoding_choose_default_routines) \
    X(exr_encoding_run) X(exr_encoding_destroy)
/* clang-format on */

extern struct gp_exr_calls { GP_EXR_CALLS(GP_CALL_POINTER) } gp_exr;

int gp_exr_load(gp_error *err);

/* Settings under which the library prints nothing. */
exr_context_initializer_t gp_exr_settings(void *stream);

/* The channels of one part that make one tensor. */
typedef struct gp_exr_layer {
    int part;
    int count;
    int channels[4]; /* their places in the part's list */
    bool picture;    /* They are RGB or Y, and then perhaps A. */
    bool named;      /* Their names have more than that, or the part has one. */
} gp_exr_layer;

/* Adds a part's layers to the arrays, whose indices are places in `*layers`. */
int gp_exr_list_layers(exr_const_context_t exr, int part, gp_exr_layer **layers, gp_arrays *arrays,
                       gp_error *err);

/* Fills `samples` with the display window, for the tensor that has been described. */
int gp_exr_decode(exr_const_context_t exr, const gp_exr_layer *layer, const gp_desc *desc,
                  void *samples, gp_error *err);

/* Gives a described tensor its colour space, resolution, texts and native blob. */
int gp_exr_read_attributes(exr_const_context_t exr, int part, const gp_source *source,
                           gp_tensor *tensor, gp_error *err);

/* Returns the library's status. */
exr_result_t gp_exr_write_attributes(exr_context_t exr, const gp_tensor *tensor);

int gp_exr_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);

#endif

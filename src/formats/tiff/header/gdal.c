/* The two tags that GDAL adds to GeoTIFF: the no-data value, and XML with a list of items. */
#include "src/formats/tiff/header/dialects.h"

#include "kernels/math/sample.h"
#include "src/formats/metadata/personal.h"
#include "src/formats/tiff/header/xml.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <tiffio.h>

/* The text may have fewer digits than the float that it stands for. Programs often print the
 * largest one with only six, and GDAL allows for that. */
void gp_gdal_read_no_data(const gp_ifd *ifd, gp_desc *desc) {
    const gp_span said = gp_tiff_text(gp_ifd_find(ifd, GP_TIFF_NO_DATA));
    char text[400] = "";
    if (!said.size || said.size >= sizeof text)
        return;
    char *end;
    double value = strtod(memcpy(text, said.at, said.size), &end);
    if (desc->dtype == GP_F32 && fabs(fabs(value) / FLT_MAX - 1) < 2e-6)
        value = copysign(FLT_MAX, value);
    int64_t sample;
    gp_sample_store_wide(desc->dtype, &sample, 0, value);
    const double stored = gp_sample_load_wide(desc->dtype, &sample, 0);
    if (end > text && (gp_dtype_kind(desc->dtype) == 'f' || stored == value)) {
        desc->meaning.has_missing = true;
        desc->meaning.missing = stored;
    }
}

static bool print_no_data(gp_tiff_carrier *c, FILE *stream) {
    const double missing = c->out->desc.meaning.missing;
    fprintf(stream, "%.17g", isnan(missing) ? NAN : missing);
    return true;
}

void gp_gdal_put_no_data(gp_tiff_carrier *c) {
    if (c->out->desc.meaning.has_missing)
        gp_tiff_put_printed(c, GP_TIFF_NO_DATA, print_no_data);
}

/* An item with a `sample` is about one band. */
static bool lasts(void *context, gp_xml_element *item) {
    const gp_tiff_carrier *c = context;
    const char *role = gp_xml_get(item, "role");
    if (item->depth != 1)
        return true;
    if (strncmp(gp_xml_get(item, "name"), "STATISTICS_", strlen("STATISTICS_")) == 0 ||
        strcmp(gp_xml_get(item, "domain"), "IMAGE_STRUCTURE") == 0 ||
        strcmp(gp_xml_get(item, "domain"), "TILING_SCHEME") == 0 ||
        (gp_tiff_is_safe(c) && gp_is_personal(gp_xml_get(item, "name"))))
        return false;
    const char *loss = NULL;
    if (*gp_xml_get(item, "sample") &&
        gp_tiff_samples(&c->in->desc) != gp_tiff_samples(&c->out->desc))
        loss = "its bands' GDAL metadata";
    else if (c->rescaled &&
             (!strcmp(role, "scale") || !strcmp(role, "offset") || !strcmp(role, "unittype")))
        loss = "the calibration of its values";
    if (loss)
        gp_tiff_lose(c, loss);
    return !loss;
}

static bool print_metadata(gp_tiff_carrier *c, FILE *stream) {
    const gp_span xml = gp_tiff_text(gp_ifd_find(&c->from.ifd, GP_TIFF_GDAL_METADATA));
    const bool fine = gp_xml_visit(xml, (gp_xml_visitor){lasts, .context = c}, stream);
    if (!fine && xml.size)
        gp_tiff_lose(c, "its damaged GDAL metadata");
    return fine;
}

void gp_gdal_carry_metadata(gp_tiff_carrier *c) {
    gp_tiff_put_printed(c, GP_TIFF_GDAL_METADATA, print_metadata);
}

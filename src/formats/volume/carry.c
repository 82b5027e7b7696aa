#include "src/formats/volume/carry.h"

#include "kernels/steps/geometry.h"
#include "src/core/text.h"
#include "src/formats/metadata/dicom.h"
#include "src/formats/metadata/personal.h"
#include "src/formats/metadata/redact.h"
#include "src/formats/volume/metaimage_header.h"
#include "src/formats/volume/nifti.h"

#include <ctype.h>
#include <fnmatch.h>

/* The key under which ITK puts NIfTI's description. */
#define NOTES "ITK_FileNotes"

enum { ALWAYS = 1 << 30, MAX_PATTERNS = 20 };

/* The keys of MetaImage that an operation can make false. ITK also copies the fields of NIfTI and
 * the tags of DICOM into keys. */
static const struct {
    unsigned changes;
    const char *patterns[MAX_PATTERNS];
} perishable[] = {
    {ALWAYS, {"ElementMin", "ElementMax", "bitpix", "datatype", "vox_offset", "0028|010[67]"}},
    {GP_CHANGED_SCALE, {"ElementToIntensityFunction*", "ElementNBits", "cal_m??", "scl_*"}},
    {GP_CHANGED_QUANTITY, {"intent_*", "dim?[05]?"}},
    {GP_CHANGED_SPACE,
     {"AnatomicalOrientation", "CenterOfRotation", "DistanceUnits", "?form_code*", "xyzt_units",
      "quatern_?", "qfac"}},
    {GP_CHANGED_GRID,
     {"ElementSize", "dim?[1-3]?", "pixdim?[0-3]?", "srow_?", "qoffset_?", "?to_xyz", "slice_*"}},
    {7 * GP_CHANGED_AXIS, {"dim_info"}},
};

/* The keys that say what the samples or the coordinates mean. All others are free text. */
static const char *const essential[MAX_PATTERNS] = {"Modality",
                                                    "DistanceUnits",
                                                    "AnatomicalOrientation",
                                                    "ElementSize",
                                                    "ElementToIntensityFunction*",
                                                    "intent_code",
                                                    "intent_p?"};

static bool matches(const char *const patterns[MAX_PATTERNS], const char *name) {
    for (int i = 0; i < MAX_PATTERNS && patterns[i]; i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

static bool key_lasts(const gp_carrying *how, const char *name, unsigned changes) {
    for (int i = 0; i < GP_COUNT(perishable); i++) {
        if (perishable[i].changes & (changes | ALWAYS) && matches(perishable[i].patterns, name))
            return false;
    }
    if (gp_has_stale_tag(name, changes))
        return false;
    if (how->policy == GP_METADATA_NONE)
        return matches(essential, name);
    return how->policy == GP_METADATA_ALL || !gp_is_personal(name);
}

/* dim_info has two bits each for the axes of frequency, phase and slices, counted from 1. */
static void refresh_acquisition(gp_nifti_header *header, unsigned changes) {
    enum { SLICE_SHIFT = 4 };
    unsigned info = (unsigned)header->dim_info;
    const unsigned named = info >> SLICE_SHIFT & 3;
    if (changes & GP_CHANGED_SLICES << (named ? named - 1 : GP_Z))
        header->slice_code = header->slice_start = header->slice_end = header->slice_duration = 0;
    for (int shift = 0; shift <= SLICE_SHIFT; shift += 2) {
        const unsigned axis = info >> shift & 3;
        if (axis && changes & GP_CHANGED_AXIS << (axis - 1))
            info &= ~(3U << shift);
    }
    header->dim_info = info;
}

static void refresh_values(gp_nifti_header *header, const gp_desc *out) {
    const bool statistic =
        header->intent_code > 0 && header->intent_code <= GP_INTENT_LAST_STATISTIC;
    if (!(out->changes & GP_CHANGED_SCALE))
        return;
    memset(header->cal_range, 0, sizeof header->cal_range);
    memset(header->gl_range, 0, sizeof header->gl_range);
    if (statistic || out->changes & GP_CHANGED_QUANTITY) {
        const gp_nifti_header plain = gp_nifti_new_header(out);
        header->intent_code = plain.intent_code;
        memset(header->intent_p, 0, sizeof header->intent_p);
        memcpy(header->intent_name, plain.intent_name, sizeof header->intent_name);
    }
}

/* dicm2nii ends each of its lines with a NUL. */
static bool is_text(gp_span bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.at[i] && bytes.at[i] < ' ' && !isspace(bytes.at[i]))
            return false;
    }
    return true;
}

/* Two kinds of extension are made for a subject's records, and are dropped whole. */
static int carry_safe_extension(uint32_t code, gp_span content, gp_blob_buffers *buffers,
                                gp_tensor *out, gp_error *err) {
    enum { DICOM = 2, XCEDE = 8 };
    if (code == DICOM || code == XCEDE)
        return GP_OK;
    if (!content.size || !is_text(content))
        return gp_nifti_append_extension(buffers, code, content, out, err);
    gp_buffer copy = {0};
    int rc = gp_buffer_reserve(&copy, (int64_t)content.size, err);
    if (rc < 0)
        return rc;
    memcpy(copy.data, content.at, content.size);
    content = (gp_span){copy.data, gp_redact((gp_free_text){copy.data, .size = content.size})};
    rc = gp_nifti_append_extension(buffers, code, content, out, err);
    gp_buffer_free(&copy);
    return rc;
}

static int nifti_to_nifti(const gp_carrying *how, gp_span blob, gp_blob_buffers *buffers,
                          gp_tensor *out, gp_error *err) {
    gp_nifti_header header;
    memcpy(&header, gp_take(&blob, sizeof header).at, sizeof header);
    refresh_acquisition(&header, out->desc.changes);
    refresh_values(&header, &out->desc);
    if (how->policy != GP_METADATA_ALL) /* dicm2nii puts the patient's name in db_name. */
        memset(header.unused, 0, sizeof header.unused);
    if (how->policy == GP_METADATA_NONE) {
        memset(header.descrip, 0, sizeof header.descrip);
        memset(header.aux_file, 0, sizeof header.aux_file);
        blob.size = 0;
    }
    int rc = gp_blob_append(buffers, GP_BLOB_NIFTI, &header, sizeof header, out, err);
    uint32_t code;
    for (gp_span content; rc == GP_OK && gp_nifti_take_extension(&blob, false, &code, &content);)
        rc = how->policy == GP_METADATA_SAFE
                 ? carry_safe_extension(code, content, buffers, out, err)
                 : gp_nifti_append_extension(buffers, code, content, out, err);
    return rc;
}

static int nifti_to_metaimage(gp_span blob, gp_blob_buffers *buffers, gp_tensor *out,
                              gp_error *err) {
    gp_nifti_header header;
    memcpy(&header, blob.at, sizeof header);
    char line[sizeof header.descrip + 1] = "";
    for (size_t i = 0; i < sizeof header.descrip && header.descrip[i]; i++)
        line[i] = (char)(iscntrl((unsigned char)header.descrip[i]) ? ' ' : header.descrip[i]);
    const char *notes = gp_text_trim(line);
    return *notes ? gp_meta_keys_append(buffers, (gp_keyed_text){NOTES, notes}, out, err) : GP_OK;
}

static int metaimage_to_metaimage(const gp_carrying *how, gp_span keys, gp_blob_buffers *buffers,
                                  gp_tensor *out, gp_error *err) {
    int rc = GP_OK;
    for (gp_keyed_text key; rc == GP_OK && gp_texts_next(&keys, &key);) {
        if (key_lasts(how, key.keyword, out->desc.changes))
            rc = gp_meta_keys_append(buffers, key, out, err);
    }
    return rc;
}

static int metaimage_to_nifti(gp_span keys, gp_blob_buffers *buffers, gp_tensor *out,
                              gp_error *err) {
    gp_nifti_header header = gp_nifti_new_header(&out->desc);
    for (gp_keyed_text key; gp_texts_next(&keys, &key);) {
        if (strcmp(key.keyword, NOTES) == 0 ||
            (strcmp(key.keyword, "Comment") == 0 && !header.descrip[0]))
            strncpy(header.descrip, key.text, sizeof header.descrip - 1);
    }
    return gp_blob_append(buffers, GP_BLOB_NIFTI, &header, sizeof header, out, err);
}

int gp_volume_header_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                           gp_tensor *out, gp_error *err) {
    const gp_span nifti = gp_blob_span(in, GP_BLOB_NIFTI);
    const gp_span keys = gp_blob_span(in, GP_BLOB_METAIMAGE);
    const bool to_nifti = how->holds->blobs & GP_BLOB_BIT(GP_BLOB_NIFTI);
    const bool to_metaimage = how->holds->blobs & GP_BLOB_BIT(GP_BLOB_METAIMAGE);
    if (nifti.size && to_nifti)
        return nifti_to_nifti(how, nifti, buffers, out, err);
    if (keys.size && to_metaimage)
        return metaimage_to_metaimage(how, keys, buffers, out, err);
    if (nifti.size || keys.size)
        gp_omit(how->lost, GP_OMITS_METADATA, "its %s header", nifti.size ? "NIfTI" : "MetaImage");
    if (how->policy == GP_METADATA_NONE)
        return GP_OK;
    return nifti.size && to_metaimage ? nifti_to_metaimage(nifti, buffers, out, err)
           : keys.size && to_nifti    ? metaimage_to_nifti(keys, buffers, out, err)
                                      : GP_OK;
}

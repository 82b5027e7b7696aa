#include "src/formats/volume/nifti_header.h"

#include "kernels/base/size.h"
#include "kernels/math/sample.h"
#include "src/formats/raw.h"

static const struct {
    uint32_t size;
    int magic_at;
    char magic[9];
} versions[] = {{348, 344, "n+1"}, {540, 4, "n+2\0\r\n\032\n"}};

#define AT(field) offsetof(gp_nifti_header, field)

static const struct field {
    size_t member;
    int count;
    struct {
        int at;
        gp_dtype dtype;
    } stored[2]; /* in each version; at 0 if it lacks the field */
} fields[] = {
    {AT(dim), 8, {{40, GP_I16}, {16, GP_I64}}},
    {AT(intent_code), 1, {{68, GP_I16}, {504, GP_I32}}},
    {AT(datatype), 1, {{70, GP_I16}, {12, GP_I16}}},
    {AT(bitpix), 1, {{72, GP_I16}, {14, GP_I16}}},
    {AT(pixdim), 8, {{76, GP_F32}, {104, GP_F64}}},
    {AT(vox_offset), 1, {{108, GP_F32}, {168, GP_I64}}},
    {AT(scl_slope), 1, {{112, GP_F32}, {176, GP_F64}}},
    {AT(scl_inter), 1, {{116, GP_F32}, {184, GP_F64}}},
    {AT(xyzt_units), 1, {{123, GP_U8}, {500, GP_I32}}},
    {AT(qform_code), 1, {{252, GP_I16}, {344, GP_I32}}},
    {AT(sform_code), 1, {{254, GP_I16}, {348, GP_I32}}},
    {AT(quatern), 3, {{256, GP_F32}, {352, GP_F64}}},
    {AT(qoffset), 3, {{268, GP_F32}, {376, GP_F64}}},
    {AT(srow), 12, {{280, GP_F32}, {400, GP_F64}}},
    {AT(intent_p), 3, {{56, GP_F32}, {80, GP_F64}}},
    {AT(dim_info), 1, {{39, GP_U8}, {524, GP_U8}}},
    {AT(slice_code), 1, {{122, GP_U8}, {496, GP_I32}}},
    {AT(slice_start), 1, {{74, GP_I16}, {224, GP_I64}}},
    {AT(slice_end), 1, {{120, GP_I16}, {232, GP_I64}}},
    {AT(slice_duration), 1, {{132, GP_F32}, {208, GP_F64}}},
    {AT(toffset), 1, {{136, GP_F32}, {216, GP_F64}}},
    {AT(cal_range), 2, {{124, GP_F32}, {192, GP_F64}}},
    {AT(gl_range), 2, {{140, GP_I32}}},
    {AT(extents), 1, {{32, GP_I32}}},
    {AT(session_error), 1, {{36, GP_I16}}},
    {AT(regular), 1, {{38, GP_U8}}},
};

static const struct text_field {
    size_t member;
    struct {
        size_t at, size;
    } stored[2];
} texts[] = {
    {AT(intent_name), {{328, 16}, {508, 16}}},
    {AT(descrip), {{148, 80}, {240, 80}}},
    {AT(aux_file), {{228, 24}, {320, 24}}},
    {AT(unused), {{4, 28}, {525, 15}}},
};

/* Aligned room for the longest field. */
typedef union field_bytes {
    int64_t wholes[12];
    double reals[12];
} field_bytes;

int gp_nifti_version(const uint8_t *bytes, size_t size) {
    uint32_t first = 0;
    memcpy(&first, bytes, size < sizeof first ? 0 : sizeof first);
    for (int i = 0; i < GP_COUNT(versions); i++) {
        if (first == versions[i].size || __builtin_bswap32(first) == versions[i].size)
            return i + 1;
    }
    return 0;
}

int gp_nifti_parse(const uint8_t *bytes, size_t size, gp_nifti_header *header, gp_error *err) {
    *header = (gp_nifti_header){.version = gp_nifti_version(bytes, size)};
    const int v = header->version - 1;
    if (v < 0 || size < versions[v].size)
        return GP_FAIL(err, GP_EDATA, "the NIfTI header is cut short");
    if (memcmp(bytes + versions[v].magic_at, versions[v].magic, 4) != 0)
        return GP_FAIL(err, GP_EDATA,
                       "the header of a .hdr and .img pair is not supported; convert it to .nii");
    header->big_endian = bytes[0] == 0;
    for (const struct field *field = fields; field < fields + GP_COUNT(fields); field++) {
        const gp_dtype dtype = field->stored[v].dtype;
        if (!field->stored[v].at)
            continue;
        field_bytes stored;
        memcpy(&stored, bytes + field->stored[v].at,
               (size_t)field->count * (size_t)gp_dtype_size(dtype));
        if (header->big_endian)
            gp_swap_bytes(&stored, field->count, gp_dtype_size(dtype));
        for (int i = 0; i < field->count; i++)
            ((double *)((char *)header + field->member))[i] =
                gp_sample_load_wide(dtype, &stored, i);
    }
    for (const struct text_field *text = texts; text < texts + GP_COUNT(texts); text++)
        memcpy((char *)header + text->member, bytes + text->stored[v].at, text->stored[v].size);
    return GP_OK;
}

void gp_nifti_format(const gp_nifti_header *header, uint8_t *bytes) {
    const int v = header->version - 1;
    memcpy(bytes, &versions[v].size, sizeof versions[v].size);
    memcpy(bytes + versions[v].magic_at, versions[v].magic, v == 0 ? 4 : 8);
    for (const struct field *field = fields; field < fields + GP_COUNT(fields); field++) {
        const gp_dtype dtype = field->stored[v].dtype;
        if (!field->stored[v].at)
            continue;
        field_bytes stored;
        for (int i = 0; i < field->count; i++) /* adding 0 drops the sign of a zero */
            gp_sample_store_wide(dtype, &stored, i,
                                 ((const double *)((const char *)header + field->member))[i] + 0.0);
        memcpy(bytes + field->stored[v].at, &stored,
               (size_t)field->count * (size_t)gp_dtype_size(dtype));
    }
    for (const struct text_field *text = texts; text < texts + GP_COUNT(texts); text++)
        memcpy(bytes + text->stored[v].at, (const char *)header + text->member,
               text->stored[v].size);
}

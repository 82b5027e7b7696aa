#include "tests/fuzz/fuzz.h"

#include "kernels/base/size.h"
#include "src/formats/format.h"

static const fuzz_target targets[] = {
    {"jpeg", fuzz_decoded, "jpg"},       {"png", fuzz_decoded, "png"},
    {"tiff", fuzz_decoded, "tif"},       {"webp", fuzz_decoded, "webp"},
    {"pnm", fuzz_decoded, "pnm"},        {"bmp", fuzz_decoded, "bmp"},
    {"psd", fuzz_decoded, "psd"},        {"gif", fuzz_decoded, "gif"},
    {"tga", fuzz_decoded, "tga"},        {"hdr", fuzz_decoded, "hdr"},
    {"nifti", fuzz_decoded, "nii"},      {"metaimage", fuzz_decoded, "mha"},
    {"npy", fuzz_plain, "npy"},          {"vectors", fuzz_vectors, NULL},
    {"scan", fuzz_scan, NULL},           {"signatures", fuzz_signatures, NULL},
    {"table", fuzz_table, "csv"},        {"transform", fuzz_transform, NULL},
    {"names", fuzz_names, NULL},         {"arguments", fuzz_arguments, NULL},
    {"cgroup", fuzz_cgroup, NULL},       {"carry", fuzz_carry, NULL},
    {"redact", fuzz_redact, NULL},       {"inflate", fuzz_inflate, NULL},
    {"scanlines", fuzz_scanlines, NULL}, {"script", fuzz_script, NULL},
    {"template", fuzz_template, NULL},   {"tar", fuzz_tar, NULL},
    {"boxes", fuzz_boxes, NULL},         {"avif", fuzz_decoded, "avif"},
    {"heic", fuzz_decoded, "heic"},      {"jxl", fuzz_decoded, "jxl"},
    {"exr", fuzz_decoded, "exr"},        {"fits", fuzz_decoded, "fits"},
    {"npz", fuzz_decoded, "npz"},        {"safetensors", fuzz_decoded, "safetensors"},
    {"hdf5", fuzz_decoded, "h5"},
};

const fuzz_target *fuzz_choose(const char *text) {
    static const gp_limits limits = {.max_memory = 64 << 20, .max_pixels = 1 << 18};
    gp_limits_bind(&limits);
    const size_t length = strcspn(text, "-");
    for (int i = 0; i < GP_COUNT(targets); i++) {
        if (strlen(targets[i].name) == length && strncmp(targets[i].name, text, length) == 0)
            return &targets[i];
    }
    return NULL;
}

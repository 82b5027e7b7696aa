#include "src/formats/metadata/carry.h"

int gp_metadata_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                      gp_tensor *out, gp_error *err) {
    int rc = GP_OK;
    for (int name = GP_BLOB_EXIF; rc == GP_OK && name < GP_BLOB_NAMES; name++) {
        const gp_blob *blob = &in->metadata[name];
        if (how->policy == GP_METADATA_ALL && how->holds->blobs & GP_BLOB_BIT(name) &&
            (name != GP_BLOB_NATIVE || how->same_format))
            rc = gp_blob_append(buffers, name, blob->data, blob->size, out, err);
    }
    return rc;
}

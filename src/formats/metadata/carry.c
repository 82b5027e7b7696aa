#include "src/formats/metadata/carry.h"

int gp_metadata_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                      gp_tensor *out, gp_error *err) {
    return GP_OK;
}

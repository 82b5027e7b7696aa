#include "src/formats/exr/internal.h"

struct gp_exr_calls gp_exr;

int gp_exr_load(gp_error *err) {
    static gp_library library = {"OpenEXR files",
                                 GP_OPENEXR_SONAME,
                                 GP_OPENEXR_PACKAGE,
                                 "GPUPROC_EXR",
                                 GP_EXR_CALLS(GP_CALL_SYMBOL),
                                 .addresses = &gp_exr};
    return gp_library_load(&library, err);
}

static void stay_silent(exr_const_context_t exr, exr_result_t status, const char *message) {
}

exr_context_initializer_t gp_exr_settings(void *stream) {
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.error_handler_fn = stay_silent;
    settings.user_data = stream;
    return settings;
}

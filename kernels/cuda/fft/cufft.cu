#include "kernels/cuda/fft/cufft.cuh"

extern "C" {
#include "kernels/cuda/runtime/toolkit.h"
}

#include <cufft.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

namespace {

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftCreate)                                                                                 \
    X(cufftDestroy)                                                                                \
    X(cufftSetAutoAllocation)                                                                      \
    X(cufftMakePlanMany64)                                                                         \
    X(cufftSetStream)                                                                              \
    X(cufftSetWorkArea) X(cufftExecC2C) X(cufftExecZ2Z) X(cufftExecR2C) X(cufftExecC2R)

struct cufft_library {
#define DECLARE(name) decltype(&::name) name;
    CUFFT_FUNCTIONS(DECLARE)
};

struct plan_key {
    int64_t size[GP_MAX_SPATIAL], planes, type;
};

struct cached_plan {
    plan_key key; /* zero while the entry is empty */
    cufftHandle handle;
};

} // namespace

struct gp_cufft {
    cufft_library api;
    gp_buffer work_area; /* the plans run one after another, so they share it */
    cached_plan plans[64];
    int next; /* to be replaced */
};

namespace {

int check(cufftResult result, const char *doing, gp_error *err) {
    if (result == CUFFT_SUCCESS)
        return GP_OK;
    return GP_FAIL(err, result == CUFFT_ALLOC_FAILED ? GP_EMEMORY : GP_EGPU,
                   "cuFFT failed while %s: %s (%d)", doing,
                   result == CUFFT_ALLOC_FAILED ? "out of memory" : "error", (int)result);
}

int load_library(gp_cuda *cuda, gp_error *err) {
    char soname[32];
    snprintf(soname, sizeof soname, "libcufft.so.%d", CUFFT_VER_MAJOR);
    void *library = gp_toolkit_load(soname, "GPUPROC_CUFFT", "/proc/self/exe");
    cufft_library api = {};
    bool whole = library;
#define FIND(name)                                                                                 \
    whole = whole && (api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name)));
    CUFFT_FUNCTIONS(FIND)
    if (!whole)
        return GP_FAIL(err, GP_EDEVICE,
                       "an FFT on the GPU needs cuFFT (%s); install the CUDA toolkit or the "
                       "wheel nvidia-cufft, or give --device cpu or --method direct",
                       dlerror());
    if (!(cuda->cufft = static_cast<gp_cufft *>(calloc(1, sizeof(gp_cufft)))))
        return GP_FAIL_MEMORY(err);
    cuda->cufft->api = api;
    return GP_OK;
}

void forget(const cufft_library &api, cached_plan *plan) {
    if (plan->key.planes)
        api.cufftDestroy(plan->handle);
    *plan = {};
}

int make_plan(gp_cuda *cuda, const plan_key &key, cached_plan *plan, gp_error *err) {
    const cufft_library &api = cuda->cufft->api;
    forget(api, plan);
    long long lengths[GP_MAX_SPATIAL];
    const bool packed = key.type == CUFFT_C2C || key.type == CUFFT_Z2Z;
    int rank = 0;
    for (int axis = GP_Z; axis >= GP_X; axis--) {
        if (key.size[axis] > 1)
            lengths[rank++] = key.size[axis] / (axis == GP_X && packed ? 2 : 1);
    }
    size_t work_bytes = 0;
    cufftResult result = api.cufftCreate(&plan->handle);
    if (result == CUFFT_SUCCESS) {
        plan->key = key;
        result = api.cufftSetAutoAllocation(plan->handle, 0);
    }
    if (result == CUFFT_SUCCESS)
        result = api.cufftMakePlanMany64(plan->handle, rank, lengths, nullptr, 1, 0, nullptr, 1, 0,
                                         (cufftType)key.type, key.planes, &work_bytes);
    if (result == CUFFT_SUCCESS)
        result = api.cufftSetStream(plan->handle, cuda->stream);
    int rc = check(result, "planning", err);
    if (rc == GP_OK)
        rc = gp_cuda_reserve(&cuda->cufft->work_area, (int64_t)work_bytes, err);
    if (rc < 0)
        forget(api, plan);
    return rc;
}

int find_plan(gp_cuda *cuda, const gp_cufft_batch &transform, cached_plan **found, gp_error *err) {
    if (const int rc = cuda->cufft ? GP_OK : load_library(cuda, err); rc < 0)
        return rc;
    gp_cufft *all = cuda->cufft;
    const int64_t *size = transform.tiling.size;
    const plan_key key = {{size[GP_X], size[GP_Y], size[GP_Z]},
                          transform.planes,
                          transform.wide      ? CUFFT_Z2Z
                          : transform.packed  ? CUFFT_C2C
                          : transform.inverse ? CUFFT_C2R
                                              : CUFFT_R2C};
    for (cached_plan &plan : all->plans) {
        *found = &plan;
        if (memcmp(&plan.key, &key, sizeof key) == 0)
            return GP_OK;
    }
    *found = &all->plans[all->next];
    all->next = (all->next + 1) % GP_COUNT(all->plans);
    return make_plan(cuda, key, *found, err);
}

} // namespace

int gp_cufft_prepare(gp_cuda *cuda, const gp_cufft_batch &transform, gp_error *err) {
    cached_plan *plan;
    return find_plan(cuda, transform, &plan, err);
}

int gp_cufft_run(gp_cuda *cuda, const gp_cufft_batch &transform, void *in, void *out,
                 gp_error *err) {
    cached_plan *plan;
    if (const int rc = find_plan(cuda, transform, &plan, err); rc < 0)
        return rc;
    const cufft_library &api = cuda->cufft->api;
    const cufftHandle handle = plan->handle;
    cufftComplex *from = static_cast<cufftComplex *>(in);
    cufftComplex *to = static_cast<cufftComplex *>(out);
    cufftResult result = api.cufftSetWorkArea(handle, cuda->cufft->work_area.data);
    const int direction = transform.inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    if (result == CUFFT_SUCCESS && transform.wide)
        result = api.cufftExecZ2Z(handle, static_cast<cufftDoubleComplex *>(in),
                                  static_cast<cufftDoubleComplex *>(out), direction);
    else if (result == CUFFT_SUCCESS && transform.packed)
        result = api.cufftExecC2C(handle, from, to, direction);
    else if (result == CUFFT_SUCCESS)
        result = transform.inverse ? api.cufftExecC2R(handle, from, static_cast<cufftReal *>(out))
                                   : api.cufftExecR2C(handle, static_cast<cufftReal *>(in), to);
    return check(result, "transforming", err);
}

void gp_cufft_free(gp_cuda *cuda) {
    if (!cuda->cufft)
        return;
    for (cached_plan &plan : cuda->cufft->plans)
        forget(cuda->cufft->api, &plan);
    cuda->base.backend->release(&cuda->cufft->work_area);
    free(cuda->cufft);
}

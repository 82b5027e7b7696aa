/* GP_STEP_DECONVOLVE on CUDA. Tiles fit a volume badly, and each convolution would copy them in and
 * out. So a volume stays in padded planes through all the rounds. cuFFT transforms each plane, and
 * the spectra are convolved along z directly, which takes one trip through memory and no padding.
 */
#include "kernels/cuda/deconvolve/depth.cuh"
#include "kernels/cuda/fft/cufft.cuh"

#include <initializer_list>

extern "C" {
#include "kernels/common/deconvolve.h"
}

namespace {

constexpr int64_t MOST_TAPS = 256;              /* along z, where the time grows with them */
constexpr int64_t MOST_SIDE = 16 << 10;         /* of a slice or the PSF */
constexpr int64_t MOST_SLICE_SAMPLES = 1 << 28; /* so that indices fit 31 bits */

struct volume_state {
    gp_planes planes;
    gp_buffer weights, psf; /* The second has the spectrum of each of its slices. */
    bool has_psf;
    gp_buffer has_holes;
    bool is_flat; /* The last phase made nothing but ones, which a blur leaves as they are. */
};

gp_cuda *cuda_of(const gp_lucy_block *block) {
    return reinterpret_cast<gp_cuda *>(block->device);
}

volume_state &state_of(const gp_lucy_block *block) {
    return *static_cast<volume_state *>(block->state);
}

/* cuFFT is slower at lengths with a larger factor, and at odd multiples of 8. */
int fast_length(int64_t least) {
    constexpr int unit = 16;
    for (int64_t length = gp_round_up(least, unit);; length += unit) {
        int64_t rest = length;
        for (const int factor : {2, 3, 5, 7, 11})
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return (int)length;
    }
}

gp_planes planes_for(const gp_convolve &blur) {
    const gp_stencil &psf = *blur.passes;
    const auto halo = [&](int axis) {
        return (int)gp_max(psf.before[axis], psf.size[axis] - 1 - psf.before[axis]);
    };
    gp_planes p = {(int)blur.size[GP_X], (int)blur.size[GP_Y],
                   (int)blur.inner,      (int)gp_ceil_div(blur.size[GP_Y], 2),
                   halo(GP_X),           halo(GP_Y)};
    p.columns = fast_length(p.width + 2 * p.halo_x);
    p.rows = fast_length(p.half + 2 * p.halo_y);
    p.border = blur.border;
    return p;
}

int64_t count_planes(const gp_lucy_block *block) {
    return block->images * block->length * block->plan->blur.inner;
}

int64_t plane_bytes(const gp_lucy_block *block) {
    return gp_plane_points(state_of(block).planes) * sizeof(float2);
}

gp_cufft_batch batch_of(const gp_lucy_block *block, int64_t planes, bool inverse) {
    const gp_planes &p = state_of(block).planes;
    return {{{2 * p.columns, p.rows, 1}}, planes, true, false, inverse};
}

int load(const gp_lucy_block *block, gp_error *err) {
    gp_planes &planes = state_of(block).planes = planes_for(block->plan->blur);
    planes.depth = (int)block->length;
    return GP_OK;
}

int transform_psf(const gp_lucy_block *block, gp_error *err) {
    gp_cuda *cuda = cuda_of(block);
    volume_state &state = state_of(block);
    gp_stencil psf = *block->plan->blur.passes;
    const int64_t taps = gp_stencil_taps(&psf);
    const int64_t bytes = psf.size[GP_Z] * plane_bytes(block);
    int rc = gp_cuda_reserve(&state.weights, taps * sizeof(float), err);
    if (rc < 0 || (rc = gp_cuda_reserve(&state.psf, bytes, err)) < 0 ||
        (rc = gp_cuda_clear(cuda, state.psf.data, bytes, err)) < 0 ||
        (rc = cuda->base.backend->queue_copy(&cuda->base, state.weights.data, psf.weights,
                                             taps * sizeof(float), err)) < 0)
        return rc;
    psf.weights = static_cast<float *>(state.weights.data);
    const gp_place_psf_args args = {state.planes, psf, static_cast<float2 *>(state.psf.data)};
    rc = gp_cuda_launch(cuda, gp_place_psf_kernel, (unsigned)gp_ceil_div(taps, PHASE_THREADS),
                        PHASE_THREADS, 0, args, err);
    if (rc == GP_OK)
        rc = gp_cufft_run(cuda, batch_of(block, psf.size[GP_Z], false), args.out, args.out, err);
    state.has_psf = rc == GP_OK;
    return rc;
}

int ready(const gp_lucy_block *block, gp_error *err) {
    volume_state &state = state_of(block);
    int rc = gp_cuda_reserve(&state.has_holes, sizeof(bool), err);
    if (rc == GP_OK && !state.has_psf)
        rc = transform_psf(block, err);
    return rc < 0
               ? rc
               : gp_cufft_prepare(cuda_of(block), batch_of(block, count_planes(block), false), err);
}

void release(const gp_lucy_block *block) {
    gp_device_release(block->device, &state_of(block).weights);
    gp_device_release(block->device, &state_of(block).psf);
    gp_device_release(block->device, &state_of(block).has_holes);
}

int64_t buffer_bytes(const gp_lucy_block *block) {
    return count_planes(block) * plane_bytes(block);
}

/* The PSF's spectra, and cuFFT's work area for those or for a buffer. */
int64_t other_bytes(const gp_lucy_block *block) {
    const int64_t psf_bytes = block->plan->blur.passes->size[GP_Z] * plane_bytes(block);
    return psf_bytes + gp_max(psf_bytes, buffer_bytes(block));
}

int convolve_along_z(const gp_lucy_block *block, bool back, const float *in, float *out,
                     gp_error *err) {
    const volume_state &state = state_of(block);
    const gp_stencil &psf = *block->plan->blur.passes;
    const int taps = (int)psf.size[GP_Z];
    const int64_t warps = gp_ceil_div(block->length, DEPTH_OUTPUTS);
    const int64_t groups = gp_ceil_div(warps, DEPTH_WARPS);
    const int64_t points = gp_plane_points(state.planes);
    const int64_t volumes = count_planes(block) / block->length;
    int rc = GP_OK;
    for (int64_t first = 0; first < volumes && rc == GP_OK; first += MAX_GRID) {
        const gp_depth_args args = {
            state.planes,
            reinterpret_cast<const float2 *>(in) + first * block->length * points,
            static_cast<const float2 *>(state.psf.data),
            reinterpret_cast<float2 *>(out) + first * block->length * points,
            taps,
            (int)(back ? taps - 1 - psf.before[GP_Z] : psf.before[GP_Z]),
            gp_divisor_of(groups)};
        const dim3 grid((unsigned)(gp_ceil_div(points, WARP) * groups),
                        (unsigned)gp_min(volumes - first, MAX_GRID));
        rc = gp_cuda_launch(cuda_of(block), back ? gp_depth_kernel<true> : gp_depth_kernel<false>,
                            grid, dim3(WARP, (unsigned)gp_ceil_div(warps, groups)), 0, args, err);
    }
    return rc;
}

int convolve(const gp_lucy_block *block, bool back, float *in, float *spare, float *out,
             gp_error *err) {
    gp_cuda *cuda = cuda_of(block);
    const int64_t planes = count_planes(block);
    if (state_of(block).is_flat)
        return cuda->base.backend->queue_copy(&cuda->base, out, in, buffer_bytes(block), err);
    int rc = gp_cufft_run(cuda, batch_of(block, planes, false), in, spare, err);
    if (rc < 0 || (rc = convolve_along_z(block, back, spare, out, err)) < 0)
        return rc;
    return gp_cufft_run(cuda, batch_of(block, planes, true), out, out, err);
}

/* A thread has one of so many columns, in one of so many planes or slices. */
int launch_phase(const gp_lucy_block *block, void (*kernel)(gp_plane_phase_args),
                 gp_plane_phase_args args, int64_t columns, int64_t planes, gp_error *err) {
    args.by_depth = gp_divisor_of(args.planes.depth);
    args.by_inner = gp_divisor_of(args.planes.inner);
    int rc = GP_OK;
    for (; args.first_plane < planes && rc == GP_OK; args.first_plane += MAX_GRID) {
        const dim3 grid((unsigned)gp_ceil_div(columns, PHASE_THREADS),
                        (unsigned)gp_ceil_div(args.planes.rows, PHASE_ROWS),
                        (unsigned)gp_min(planes - args.first_plane, MAX_GRID));
        rc = gp_cuda_launch(cuda_of(block), kernel, grid, PHASE_THREADS, 0, args, err);
    }
    return rc;
}

auto phase_kernel(gp_lucy_phase phase, bool on_image) {
    if (on_image)
        return phase == GP_LUCY_MARK    ? gp_plane_phase_kernel<GP_LUCY_MARK, true>
               : phase == GP_LUCY_SHARE ? gp_plane_phase_kernel<GP_LUCY_SHARE, true>
                                        : gp_plane_phase_kernel<GP_LUCY_RATIO, true>;
    return phase == GP_LUCY_CLIP    ? gp_plane_phase_kernel<GP_LUCY_CLIP, false>
           : phase == GP_LUCY_SHARE ? gp_plane_phase_kernel<GP_LUCY_SHARE, false>
                                    : gp_plane_phase_kernel<GP_LUCY_CORRECT, false>;
}

/* Marking starts every block. A copy to pageable memory returns when it is done. */
int phase(const gp_lucy_block *block, gp_lucy lucy, const float *a, const float *b, float *out,
          gp_error *err) {
    volume_state &state = state_of(block);
    const bool marks = lucy.phase == GP_LUCY_MARK;
    bool has_holes = true;
    int rc = marks ? ready(block, err) : GP_OK;
    if (rc == GP_OK && marks)
        rc = gp_cuda_clear(cuda_of(block), state.has_holes.data, sizeof has_holes, err);
    if (rc == GP_OK)
        rc =
            launch_phase(block, phase_kernel(lucy.phase, a == block->image),
                         {state.planes, lucy, a, b, out, static_cast<bool *>(state.has_holes.data)},
                         state.planes.columns, count_planes(block), err);
    if (rc == GP_OK && marks && state.planes.border != GP_BORDER_CONSTANT)
        rc = block->device->backend->queue_copy(block->device, &has_holes, state.has_holes.data,
                                                sizeof has_holes, err);
    state.is_flat = !has_holes;
    return rc;
}

int finish(const gp_lucy_block *block, gp_range samples, const float *estimate, float *out,
           gp_error *err) {
    const gp_planes &p = state_of(block).planes;
    const int64_t slice = (int64_t)p.width * p.height * p.inner;
    const gp_range slices = {samples.begin / slice, samples.end / slice};
    return launch_phase(block, gp_plane_finish_kernel,
                        {p, block->plan->lucy, block->image, estimate, out, nullptr, 0, slices},
                        p.width * p.inner, gp_length(slices), err);
}

const gp_lucy_method in_planes = {sizeof(volume_state), load,     ready, release, buffer_bytes,
                                  other_bytes,          convolve, phase, finish};

bool fits_planes(const gp_deconvolve &plan) {
    const gp_convolve &blur = plan.blur;
    if (!plan.by_fft || gp_deconvolve_axis(&plan) != GP_Z || blur.passes->size[GP_Z] > MOST_TAPS)
        return false;
    const int64_t width = blur.size[GP_X] + blur.passes->size[GP_X];
    const int64_t height = blur.size[GP_Y] + 2 * blur.passes->size[GP_Y];
    return gp_max(gp_max(width, height), blur.size[GP_Z]) <= MOST_SIDE &&
           width * height * blur.inner <= MOST_SLICE_SAMPLES;
}

int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    return gp_deconvolve_prepare(
        device, step, fits_planes(step->deconvolve) ? &in_planes : &gp_lucy_by_steps, state, err);
}

} // namespace

const gp_kernel gp_deconvolve_cuda = {prepare, gp_deconvolve_run, gp_deconvolve_release,
                                      gp_deconvolve_memory, gp_deconvolve_ready};

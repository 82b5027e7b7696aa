kernel_sources = files(
  'backend.c',
  'common/codebook.c', 'common/deconvolve.c', 'common/lucy_steps.c',
  'common/deferred.c', 'common/fft_bounds.c', 'common/sections.c',
  'common/spectrum_cache.c', 'common/stages.c',
  'cpu/cpu.c', 'cpu/dsp_levels.c', 'cpu/dsp_reference.c',
  'cpu/centroid/centroid_search.c', 'cpu/centroid/cluster.c', 'cpu/centroid/nearest.c',
  'cpu/centroid/reassign.c', 'cpu/centroid/recentre.c', 'cpu/centroid/residual.c',
  'cpu/centroid/scan.c',
  'cpu/channels/channels.c',
  'cpu/colour/colour.c',
  'cpu/common/extend.c',
  'cpu/convert/convert.c',
  'cpu/convolve/convolve.c', 'cpu/convolve/rows.c', 'cpu/convolve/spline.c',
  'cpu/deconvolve/phase.c',
  'cpu/fft/fft.c', 'cpu/fft/overlap_save.c', 'cpu/fft/precise.c', 'cpu/fft/wide_tile.c',
  'cpu/jpeg/decoder.c', 'cpu/jpeg/encoder.c', 'cpu/jpeg/index.c', 'cpu/jpeg/lookup.c',
  'cpu/measure/measure.c',
  'cpu/mix/mix.c',
  'cpu/posenc/posenc.c',
  'cpu/remap/remap.c',
  'cpu/resample/open_sums.c', 'cpu/resample/resample.c', 'cpu/resample/shuffle_table.c',
  'cpu/resample/bytes.c', 'cpu/resample/tiling.c',
  'cpu/runtime/device.c',
  'cpu/warp/filter.c', 'cpu/warp/nearest.c', 'cpu/offsets.c', 'cpu/warp/pixels.c',
  'cpu/warp/warp.c',
  'cpu/wide/wide.c',
  'cuda/runtime/toolkit.c',
  'steps/channels.c', 'steps/colour.c', 'steps/measure.c', 'steps/mix.c',
  'steps/convert.c', 'steps/convolve.c', 'steps/descriptor.c', 'steps/fft.c',
  'steps/fft_tiles.c', 'steps/geometry.c', 'steps/posenc.c', 'steps/remap.c', 'steps/resample.c',
  'steps/search.c', 'steps/sections.c', 'steps/spline.c', 'steps/step.c', 'steps/warp.c',
  'steps/deferred_descriptor.c', 'steps/deformation.c', 'steps/general_warp.c', 'steps/reorient.c',
  'steps/deconvolve.c', 'steps/wide.c',
)

cuda_files = [
  'gpu.cu',
  'centroid/centroid_search.cu', 'centroid/cluster.cu', 'centroid/grouping.cu',
  'centroid/lengths.cu', 'centroid/nearest.cu', 'centroid/recentre.cu', 'centroid/residual.cu',
  'channels/channels.cu',
  'colour/colour.cu',
  'convert/convert.cu',
  'convolve/dense.cu', 'convolve/direct.cu', 'convolve/separable.cu', 'convolve/spline.cu',
  'deconvolve/phase.cu', 'deconvolve/volume.cu',
  'fft/cufft.cu', 'fft/fft.cu',
  'jpeg/decode.cu', 'jpeg/encode.cu', 'jpeg/jpeg.cu', 'jpeg/progressive.cu',
  'measure/measure.cu',
  'mix/mix.cu',
  'png/decode.cu', 'png/inflate.cu', 'png/pack.cu',
  'posenc/posenc.cu',
  'remap/remap.cu',
  'resample/grow.cu', 'resample/pairs.cu', 'resample/passes.cu', 'resample/resample.cu',
  'resample/bytes.cu', 'resample/shrink.cu', 'resample/shrink_schedule.cu', 'resample/steep.cu',
  'runtime/device.cu', 'runtime/tables.cu',
  'warp/gather.cu', 'warp/grids.cu', 'warp/layout.cu', 'warp/pixels.cu', 'warp/staged.cu',
  'warp/volume.cu', 'warp/warp.cu',
  'wide/wide.cu',
]

# Only dsp_simd.c gets instruction-set flags, so the program starts on any processor.
simd_flags = {
  'x86_64': {
    'avx2': ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512vl', '-mfma', '-mf16c', '-mbmi', '-mbmi2'],
  },
  'aarch64': {'neon': []},
}.get(host_machine.cpu_family(), {})

# Without these, GCC keeps loops that compare floats off vectors, and zeroes a few sums through
# memory. Neither changes a result.
loop_flags = meson.get_compiler('c').get_supported_arguments(
  '-fno-trapping-math', '-fno-tree-loop-distribute-patterns')

variants = []
foreach level, flags : simd_flags
  variants += static_library(level, 'cpu/dsp_simd.c', c_args: flags + loop_flags,
                             dependencies: base_dep)
endforeach

have_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
if have_cuda and meson.get_compiler('cuda').version().version_compare('< 12.8')
  assert(not get_option('cuda').enabled(), 'the CUDA toolkit must be 12.8 or later')
  warning('the CUDA toolkit is older than 12.8, so it is not used')
  have_cuda = false
endif

if have_cuda
  archs = get_option('gpu_archs')
  if archs == ['auto']
    # This machine's GPUs, as far as nvcc can make code for them.
    archs = []
    smi = find_program('nvidia-smi', required: false)
    if smi.found()
      present = run_command(smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
      known = run_command(meson.get_compiler('cuda').cmd_array(), '--list-gpu-code', check: true)
      foreach arch : present.stdout().replace('.', '').split()
        if 'sm_' + arch in known.stdout().split() and arch.to_int() >= 75 and arch not in archs
          archs += arch
        endif
      endforeach
    endif
  endif
  # The driver can compile PTX for any later GPU.
  ptx = archs.get(0, '75')
  cuda_args = ['-std=c++20', '--fmad=false', '--threads=0',
               '-Xcompiler=-ffp-contract=off,-fno-exceptions,-Wno-unused-parameter',
               '-Xcompiler=-Wno-missing-field-initializers,-fno-threadsafe-statics',
               '-gencode=arch=compute_@0@,code=compute_@0@'.format(ptx)]
  # These use wgmma, which only the target 90a has. It costs the compiler a pass of its own.
  warpgroup_files = ['centroid/centroid_search.cu', 'centroid/nearest.cu']
  # No dependency('cuda'): it would link the shared runtime, where nvcc links the static one.
  # A library for each file, to name its depfile: Meson 1.0 reads one but never asks nvcc for it,
  # and would miss changes to headers.
  foreach file : cuda_files
    name = 'cuda_' + file.split('.')[0].underscorify()
    depfile = 'kernels/lib@0@.a.p/@0@.cu.o.d'.format(name)
    targets = []
    foreach arch : archs
      target = arch == '90' and file in warpgroup_files ? '90a' : arch
      targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(target)
    endforeach
    variants += static_library(name, 'cuda' / file,
      cuda_args: cuda_args + targets + ['-MD', '-MF', depfile],
      include_directories: root, implicit_include_directories: false)
  endforeach
  cuda_summary = 'PTX for ' + ptx + (archs == [] ? '' : ', machine code for ' + ', '.join(archs))
else
  variants += static_library('cuda', 'cuda/stub.c', dependencies: base_dep)
  cuda_summary = 'no: this build runs on the CPU only'
endif

kernels_dep = declare_dependency(
  link_with: static_library('kernels', kernel_sources, link_with: variants, dependencies: base_dep),
  dependencies: base_dep)

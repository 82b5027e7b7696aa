ops_sources = files(
  'ops.c',
  'common/array.c', 'common/background.c', 'common/border.c', 'common/colour.c', 'common/fill.c',
  'common/components.c',
  'common/missing.c', 'common/option.c', 'common/plan.c', 'common/planning.c',
  'common/sections.c', 'common/solver.c', 'common/wide.c',
  'convolve/convolve.c', 'convolve/method.c', 'convolve/plan.c', 'convolve/presets.c', 'convolve/weights.c',
  'convert/convert.c', 'convert/plan.c',
  'deconvolve/deconvolve.c', 'deconvolve/psf.c', 'deconvolve/wiener.c',
  'encode/encode.c',
  'kmeans/kmeans.c', 'kmeans/seeding.c', 'kmeans/split.c', 'kmeans/train.c',
  'measure/plan.c',
  'nearest/nearest.c', 'nearest/search.c',
  'residual/residual.c',
  'resize/filter.c', 'resize/pass.c', 'resize/pillow.c', 'resize/plan.c', 'resize/resize.c',
  'resize/size.c',
  'search/centroids.c', 'search/resident.c', 'search/vector_set.c',
  'warp/antialias.c', 'warp/deform.c', 'warp/field_out.c', 'warp/horizon.c', 'warp/load.c',
  'warp/map.c', 'warp/offset_cache.c', 'warp/plan.c', 'warp/prefilter.c', 'warp/raster.c',
  'warp/sampler.c', 'warp/turn.c', 'warp/warp.c',
)

ops_deps = [registration_dep, kernels_dep]
ops_dep = declare_dependency(
  link_with: static_library('ops', ops_sources, dependencies: ops_deps),
  dependencies: ops_deps)

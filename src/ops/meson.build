ops_dep = declare_dependency(
  link_with: static_library('ops',
    files('array.c', 'background.c', 'border.c', 'convolve.c',
          'convolve_factor.c', 'convolve_plan.c', 'convolve_presets.c',
          'elementary.c', 'encode.c', 'filter.c', 'guess.c', 'op.c', 'option.c',
          'plan.c', 'planning.c', 'residual.c', 'resize.c', 'resize_plan.c', 'resize_size.c',
          'transform.c', 'transform_elastix.c', 'transform_itk.c',
          'transform_itk_files.c', 'transform_toml.c',
          'warp.c', 'warp_map.c', 'warp_plan.c'),
    dependencies: kernels_dep),
  dependencies: kernels_dep)

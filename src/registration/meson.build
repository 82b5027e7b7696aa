registration_sources = files(
  'chain.c', 'elastix.c', 'elastix_settings.c', 'field.c', 'flow.c', 'fsl.c', 'itk.c', 'itk_entry.c',
  'itk_hdf5.c', 'load.c', 'transform.c',
)

registration_deps = [core_dep, kernels_dep]
registration_dep = declare_dependency(
  link_with: static_library('registration', registration_sources, dependencies: registration_deps),
  dependencies: registration_deps)

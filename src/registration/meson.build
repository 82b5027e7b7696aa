registration_sources = files('chain.c', 'elastix.c', 'itk.c', 'load.c')

registration_deps = [core_dep]
registration_dep = declare_dependency(
  link_with: static_library('registration', registration_sources, dependencies: registration_deps),
  dependencies: registration_deps)

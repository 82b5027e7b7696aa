colour_deps = [core_dep, kernels_dep, dependency('lcms2', include_type: 'system')]
colour_dep = declare_dependency(
  link_with: static_library('colour', 'likeness.c', 'management.c', 'name.c', 'route.c', 'space.c', 'tables.c',
                            dependencies: colour_deps),
  dependencies: colour_deps)

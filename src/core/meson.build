core_sources = files(
  'hdf5.c', 'library.c', 'matrix.c', 'path.c', 'portable_math.c', 'suggest.c', 'table.c',
  'table_row.c', 'tensor.c', 'text.c',
)

core_deps = [base_dep, dependency('dl')]
core_dep = declare_dependency(
  link_with: static_library('core', core_sources, dependencies: core_deps),
  dependencies: core_deps)

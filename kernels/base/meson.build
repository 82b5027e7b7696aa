base_sources = files(
  'budget.c', 'buffer.c', 'cgroup.c', 'dtype.c', 'error.c', 'host.c', 'pool.c', 'ratio.c',
)

base_deps = [declare_dependency(include_directories: root), system_deps]
base_dep = declare_dependency(
  link_with: static_library('base', base_sources, dependencies: base_deps),
  dependencies: base_deps)

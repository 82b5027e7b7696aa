core_dep = declare_dependency(
  link_with: static_library('core',
    files('buffer.c', 'cgroup.c', 'dtype.c', 'error.c', 'host.c', 'matrix.c', 'memory.c', 'path.c',
          'pipeline.c', 'pool.c', 'ratio.c', 'table.c', 'table_row.c',
          'tensor.c', 'text.c'),
    include_directories: root, dependencies: system_deps),
  include_directories: root, dependencies: system_deps)

io_sources = files(
  'atomic_file.c', 'attributes.c', 'commit.c', 'device_encoder.c', 'fetch.c', 'file.c',
  'interrupt.c', 'json.c', 'mapping.c', 'reader.c', 'stack.c', 'tar_reader.c', 'tar_writer.c',
  'temporary.c', 'writer.c',
)

io_deps = [formats_dep]
io_dep = declare_dependency(
  link_with: static_library('io', io_sources, dependencies: io_deps),
  dependencies: io_deps)

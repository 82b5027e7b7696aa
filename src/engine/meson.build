engine_sources = files(
  'chain.c', 'executor.c', 'feeding.c', 'fitting.c', 'graph.c', 'partition.c', 'pipeline.c', 'plan_cache.c',
  'solving.c', 'stages.c',
)

engine_deps = [ops_dep]
engine_dep = declare_dependency(
  link_with: static_library('engine', engine_sources, dependencies: engine_deps),
  dependencies: engine_deps)

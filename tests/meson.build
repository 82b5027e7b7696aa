if get_option('tests').disabled()
  subdir_done()
endif

harness = declare_dependency(
  link_with: static_library('harness', 'parity/cases.c', 'parity/harness.c', '../cli/args.c',
                            dependencies: engine_dep),
  dependencies: engine_dep)
parity = executable('parity', 'parity/parity.c', 'parity/convolve_cases.c', 'parity/definition.c',
                    'parity/definition_rows.c', 'parity/definition_wide.c',
                    'parity/definition_search.c', 'parity/deconvolve_cases.c',
                    'parity/deformation_cases.c', 'parity/encode_cases.c', 'parity/residual_cases.c',
                    'parity/resize_cases.c', 'parity/warp_cases.c', 'parity/channels_cases.c',
                    'parity/mix_cases.c', 'parity/colour_cases.c', 'parity/packing.c',
                    'parity/jpeg.c', 'parity/pillow_cases.c', 'parity/measure_cases.c',
                    dependencies: harness)
test('parity-cpu', parity, args: 'cpu', timeout: 1500)
test('parity-cuda', parity, args: 'cuda', timeout: 900)

frozen = executable('check-frozen', 'frozen/check.c', dependencies: harness)
foreach device : ['cpu', 'cuda']
  test('frozen-' + device, frozen, args: [device, meson.current_source_dir() / 'frozen'],
       timeout: 300)
endforeach

if not get_option('program')
  subdir_done()
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

foreach name : ['cgroup', 'core', 'math', 'plan', 'steps', 'toolkit']
  test(name, executable('test_' + name, 'unit/test_@0@.c'.format(name),
                        dependencies: [engine_dep, cmocka]), timeout: 300)
endforeach

# Its own gp_cuda functions are linked in place of the libraries'.
simulated = static_library('simulated', 'simulated/gpu.c', 'simulated/jpeg.c', 'simulated/png.c',
                           dependencies: parser_dep)
simulated_objects = simulated.extract_all_objects(recursive: false)
executable('gpuproc-simulated', dependencies: commands_dep, objects: [cli_objects, simulated_objects])
many_jobs = static_library('many_jobs', 'context/many_jobs.c', dependencies: commands_dep)
many_jobs_objects = many_jobs.extract_all_objects(recursive: false)
executable('many-jobs', dependencies: commands_dep, objects: many_jobs_objects)
executable('many-jobs-simulated', dependencies: commands_dep,
           objects: [many_jobs_objects, simulated_objects])

fuzz_targets = declare_dependency(
  link_with: static_library('targets', 'fuzz/carry.c', 'fuzz/cgroup.c', 'fuzz/files.c',
                            'fuzz/inflate.c', 'fuzz/scan.c', 'fuzz/scanlines.c', 'fuzz/targets.c',
                            'fuzz/jobs.c', 'fuzz/texts.c',
                            link_with: simulated, dependencies: parser_dep),
  dependencies: parser_dep)
test('fuzz-replay', executable('fuzz-replay', 'fuzz/replay.c', dependencies: fuzz_targets),
     args: meson.current_source_dir() / 'fuzz/inputs', timeout: 120)
libfuzzer = static_library('libfuzzer', 'fuzz/libfuzzer.c', dependencies: core_dep)
if get_option('fuzz')
  executable('fuzz', link_whole: libfuzzer, link_args: '-fsanitize=fuzzer',
             dependencies: fuzz_targets)
endif

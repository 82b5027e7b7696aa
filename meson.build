project('gpuproc', 'c', version: '0.2.0', meson_version: '>= 1.0.1',
        default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')

# The same-bytes rule: the compiler may not fuse or reorder arithmetic.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-D_GNU_SOURCE',
                      '-DGP_VERSION="@0@"'.format(meson.project_version()),
                      '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
                      '-Wno-unused-parameter', language: 'c')

root = include_directories('.')
system_deps = [dependency('threads'), dependency('dl'), cc.find_library('m')]

foreach folder : ['kernels/base', 'kernels', 'src/core', 'src/registration', 'src/ops', 'src/engine']
  subdir(folder)
endforeach
if get_option('program')
  foreach folder : ['src/colour', 'src/formats', 'src/io', 'src/batch', 'src/compare']
    subdir(folder)
  endforeach
  subdir('cli')
  executable('gpuproc', objects: cli_objects, dependencies: commands_dep, install: true)
  subdir('cli/manual')
  doc_folder = get_option('datadir') / 'doc/gpuproc'
  install_data('README.md', 'CHANGELOG.md', 'LICENSE', 'NOTICE.md', install_dir: doc_folder)
  foreach folder : ['docs', 'recipes']
    install_subdir(folder, install_dir: doc_folder)
  endforeach
endif
subdir('tests')

summary('CUDA', cuda_summary)

/* Finding the CUDA toolkit's shared libraries, which gpuproc does not carry. */
#ifndef GP_KERNELS_CUDA_RUNTIME_TOOLKIT_H
#define GP_KERNELS_CUDA_RUNTIME_TOOLKIT_H

/* Loads a library for the life of the process. If the environment variable is set, it names the
 * file. Otherwise the library comes from NVIDIA's wheel in the prefix that holds `program`, or from
 * the loader's path, or from the toolkit's usual folder. After a NULL, dlerror says why. */
void *gp_toolkit_load(const char *soname, const char *variable, const char *program);

#endif

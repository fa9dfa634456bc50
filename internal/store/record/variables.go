package record

import "github.com/saggar-build/saggar/toolchain"

// BuildVariables returns the entries of env that commonly affect a build. Only
// these belong in the record of an opaque step, whose environment is the
// caller's and may hold anything.
func BuildVariables(env []string) []string {
	return toolchain.Select(env, []string{
		"PATH", "PWD", "LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR", "TMP", "TEMP", "SOURCE_DATE_EPOCH",
		"CC", "CXX", "CPP", "FC", "AS", "AR", "LD", "NM", "RANLIB", "STRIP", "OBJCOPY", "LDSHARED",
		"CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "ASFLAGS", "ARFLAGS", "LDFLAGS", "LDLIBS", "LIBS",
		"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
		"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_RUN_PATH", "DYLD_LIBRARY_PATH", "PKG_CONFIG*", "CMAKE_*",
		"MAKEFLAGS", "MAX_JOBS", "NINJA_STATUS", "RUSTFLAGS",
		"PYTHONPATH", "PYTHONHOME", "PYTHONHASHSEED", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_BUILD_SYSROOT",
		"CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX", "CUDAFLAGS", "CUDAARCHS", "NVCC_*",
		"TORCH_CUDA_ARCH_LIST", "TORCH_EXTENSIONS_DIR", "ROCM_PATH", "HIP_PATH", "PYTORCH_ROCM_ARCH",
		"SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "ARCHFLAGS",
		"CL", "_CL_", "LINK", "_LINK_", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH", "VSLANG", "SystemRoot",
	})
}

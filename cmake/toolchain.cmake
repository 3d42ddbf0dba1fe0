# Language level, warnings and the tools that keep builds quick.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckPIESupported)
check_pie_supported()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wimplicit-fallthrough
                    -ffunction-sections -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Designated initializers leave the other fields at their defaults on purpose.
add_compile_options(-Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With optimisation, g++ 12 raises these inside std::string and std::variant (GCC bugs 105329
  # and 80635), and its -Wshadow objects to constructor parameters named after their members.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-shadow -Wshadow=local)
  # In a unity build no source is the main file, so file-local types look as if they were shared.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # As on amd64, where the unit tests and the fuzzers run.
  add_compile_options(-fsigned-char)
endif()
if(HOLDFAST_WERROR)
  add_compile_options(-Werror)
endif()
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

# What ships is linked by the distribution's own linker; mold only speeds up development.
find_program(MOLD_PROGRAM mold)
if(MOLD_PROGRAM AND BUILD_TESTING)
  add_link_options(-fuse-ld=mold)
endif()

# Relocations are read at each start, and stay in memory. Packages keep their distribution's flags.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceRuns)
  get_directory_property(CMAKE_REQUIRED_LINK_OPTIONS LINK_OPTIONS)  # They choose the linker.
  list(APPEND CMAKE_REQUIRED_LINK_OPTIONS -pie -Wl,-z,pack-relative-relocs -Wl,--fatal-warnings)
  # A loader that is too old for them leaves the pointer wrong.
  check_cxx_source_runs("int a; int* volatile b = &a; int main() { return b != &a; }"
                        HOLDFAST_HAVE_PACKED_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  if(HOLDFAST_HAVE_PACKED_RELOCATIONS)
    add_link_options(-Wl,-z,pack-relative-relocs)
  endif()
endif()

if(HOLDFAST_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With the tree's own path kept out of it, the cache serves every clone.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${CCACHE_PROGRAM})
endif()

# The toolchain file of the portable build. HOLDFAST_PORTABLE is one architecture's directory, as
# packaging/portable/libraries.sh fills it.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES HOLDFAST_PORTABLE)
set(CMAKE_SYSTEM_NAME Linux)
if(HOLDFAST_PORTABLE MATCHES "arm64$")
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  set(emulator qemu-aarch64-static)
else()
  set(CMAKE_SYSTEM_PROCESSOR x86_64)
endif()
set(target ${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu)
set(CMAKE_CXX_COMPILER ${HOLDFAST_PORTABLE}/toolchain/bin/${target}-g++)

# The program writes its own manual pages, and does so on the oldest glibc that it is meant for.
set(glibc ${HOLDFAST_PORTABLE}/toolchain/${target}/sysroot/lib64)
file(GLOB loader ${glibc}/ld-linux-*)
set(CMAKE_CROSSCOMPILING_EMULATOR ${emulator} ${loader} --library-path ${glibc})

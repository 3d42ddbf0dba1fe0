#include "agent/daemon/startup_pages.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace holdfast {

void release_startup_pages() {
  const auto release = [](dl_phdr_info* object, size_t, void*) {
    const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      // Whole pages only: one that is shared with a writable segment would lose its changes.
      const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      const uintptr_t first = (start + page - 1) / page * page;
      const uintptr_t end = (start + segment.p_memsz) / page * page;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
    }
    return 1;  // The first object is the program.
  };
  dl_iterate_phdr(release, nullptr);
}

}  // namespace holdfast

#include "agent/footprint.h"

#include <cstdint>
#include <span>

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace keelson::edge::agent {

void release_startup_pages() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* /*user*/) {
        const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          // What can't be written is the same as its file. Only whole pages, since a writable
          // segment may share the first or the last.
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
          const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
          const std::uintptr_t first = (start + page - 1) / page * page;
          const std::uintptr_t past = (start + segment.p_filesz) / page * page;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
          if (past > first) madvise(reinterpret_cast<void*>(first), past - first, MADV_DONTNEED);
        }
        return 0;
      },
      nullptr);
}

}  // namespace keelson::edge::agent

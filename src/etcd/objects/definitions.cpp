#include <string_view>

namespace keelson::etcd {

std::string_view definitions() {
  return
#include "etcd_crds.inc"
      ;
}

}  // namespace keelson::etcd

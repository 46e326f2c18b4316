#include <unistd.h>

#include <keelson/core/descriptor.h>

namespace keelson {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

}  // namespace keelson

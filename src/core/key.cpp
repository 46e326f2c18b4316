#include <ostream>

#include <keelson/core/hash.h>
#include <keelson/core/key.h>

namespace keelson {

Key Key::parse(std::string_view text) {
  const auto slash = text.find('/');
  if (slash == std::string_view::npos) return {"", std::string(text)};
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

std::string Key::text() const { return ns.empty() ? name : ns + '/' + name; }

std::size_t Key::hash() const noexcept { return hash64(name, hash64(ns)); }

std::ostream& operator<<(std::ostream& out, const Key& key) { return out << key.text(); }

}  // namespace keelson

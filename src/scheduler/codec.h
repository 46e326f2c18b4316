#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/scheduler/model.h>

namespace keelson::scheduler {

/// Carries a value to or from its place in a manifest, so that each field is named once for both
/// directions. Reading takes the values out: what is left over is what the model lacks.
class Codec {
 public:
  enum class Direction { read, write };

  Codec(Direction direction, Json& root) : json_(root), direction_(direction), root_(this) {}

  /// `path` has dots between its parts. A value that is unset isn't written.
  template <class T>
  void operator()(std::string_view path, T& value) {
    if (writing() && is_unset(value)) return;
    if (Json* found = locate(path)) {
      Codec inner(*this, *found, path);
      carry(inner, value);
    }
  }

  /// A number of bytes, which manifests hold as a quantity.
  void bytes(std::string_view path, std::optional<std::int64_t>& value);

  template <class T>
  void items(std::vector<T>& values) {
    if (!writing()) {
      if (!json_.is_array()) return reject("a list");
      values.resize(json_.size());
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      Codec inner(*this, json_[i], {});
      inner.index_ = i;
      carry(inner, values[i]);
    }
  }

  [[nodiscard]] bool writing() const { return direction_ == Direction::write; }
  [[nodiscard]] Json& json() { return json_; }
  /// Records that this place should hold something else. The first complaint counts.
  void reject(std::string_view expected);
  [[nodiscard]] Result<> result() const;

 private:
  Codec(Codec& outer, Json& json, std::string_view path)
      : json_(json),
        direction_(outer.direction_),
        root_(outer.root_),
        outer_(&outer),
        path_(path) {}

  template <class T>
  static bool is_unset(const T& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else if constexpr (requires { value.has_value(); } || std::is_integral_v<T>) {
      return !value;
    } else if constexpr (std::is_same_v<T, Resources>) {
      return !value.cpu_millis && !value.memory_bytes && value.other.empty();
    } else {
      return false;
    }
  }

  Json* locate(std::string_view path);
  [[nodiscard]] std::string where() const;

  Json& json_;
  Direction direction_;
  Codec* root_;
  const Codec* outer_ = nullptr;
  std::string_view path_;
  std::optional<std::size_t> index_;
  std::string complaint_;
};

void carry(Codec& at, bool& value);
void carry(Codec& at, std::int32_t& value);
void carry(Codec& at, std::int64_t& value);
void carry(Codec& at, std::string& value);
void carry(Codec& at, std::chrono::seconds& value);
void carry(Codec& at, Time& value);
void carry(Codec& at, IntOrString& value);
void carry(Codec& at, StringMap& value);
void carry(Codec& at, Resources& value);
void carry(Codec& at, PodSpec& spec);
void carry(Codec& at, PodTemplate& pod);

template <class T>
void carry(Codec& at, std::vector<T>& values) {
  at.items(values);
}

template <class T>
void carry(Codec& at, std::optional<T>& value) {
  if (at.writing()) at.json() = Json::object();  // That it is there counts, even if it is empty.
  carry(at, at.writing() ? *value : value.emplace());
}

}  // namespace keelson::scheduler

# A user's project, which check.sh builds against an installed Keelson.
cmake_minimum_required(VERSION 3.25)
project(mirror LANGUAGES CXX)
find_package(keelson REQUIRED COMPONENTS sync)

file(WRITE ${PROJECT_BINARY_DIR}/main.cpp [[
#include <keelson/sync/mirror.h>
int main() {
  const auto store = keelson::sync::open_store("sqlite:mirror.db").value();
  keelson::sync::Mirror mirror(*store, {.once = true});
  mirror.add("empty", {});
  return mirror.run({}) && store->holder("empty").value() ? 0 : 1;
}
]])
add_executable(mirror ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(mirror PRIVATE keelson::sync)

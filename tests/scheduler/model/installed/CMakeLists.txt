# A user's project with a backend of its own, which check.sh builds against an installed Keelson.
cmake_minimum_required(VERSION 3.25)
project(own_backend LANGUAGES CXX)
find_package(keelson REQUIRED COMPONENTS scheduler)

file(WRITE ${PROJECT_BINARY_DIR}/main.cpp [[
#include <keelson/scheduler/scheduler.h>
#include "memory_adapter.h"
using namespace keelson::scheduler;
int main() {
  if (!memory::register_as("memory", std::make_shared<memory::Store>())) return 1;
  const auto configs = Scheduler::open("memory").value().configs();
  auto watch = configs.watch({.label_selector = "app=web"}).value();
  configs.create({.metadata = {.name = "other"}}).value();
  configs.create({.metadata = {.name = "web", .labels = {{"app", "web"}}}}).value();
  return watch.next().value().object.metadata.name == "web" ? 0 : 1;
}
]])
add_executable(own_backend ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(own_backend PRIVATE keelson::scheduler)
target_include_directories(own_backend PRIVATE ${PROJECT_SOURCE_DIR})

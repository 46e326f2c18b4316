cmake_minimum_required(VERSION 3.25)
project(website LANGUAGES CXX)

if(NOT TARGET keelson::runtime)
  find_package(keelson REQUIRED COMPONENTS sandbox)
endif()

keelson_add_crd(website_api FILES crd.yaml NAMESPACE website)

add_executable(website-operator main.cpp)
target_link_libraries(website-operator PRIVATE website_api keelson::runtime)

add_executable(website-check EXCLUDE_FROM_ALL check.cpp)
target_link_libraries(website-check PRIVATE website_api keelson::sandbox)
add_dependencies(website-check website-operator)

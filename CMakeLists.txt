cmake_minimum_required(VERSION 3.18)
project(rhomill LANGUAGES CXX)

if(NOT IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/src/rhomill/kernels")
  message(FATAL_ERROR
    "src/rhomill/kernels should be a symbolic link. Clone with `git clone -c core.symlinks=true`.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# No instruction-set flags: the module picks its code from the CPU that it runs on.
nanobind_add_module(native NOMINSIZE src/rhomill/kernels/native.cpp)
target_include_directories(native PRIVATE src/rhomill/kernels)
target_compile_options(native PRIVATE -Wall -Wextra)
install(TARGETS native LIBRARY DESTINATION rhomill/kernels)

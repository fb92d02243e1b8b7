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

# The ECM kernel, as one library for each instruction set and limb count that source.py names.
function(add_ecm_kernels name least most)
  foreach(limbs RANGE ${least} ${most})
    set(kernel ecm_${name}_${limbs})
    add_library(${kernel} MODULE src/rhomill/kernels/ecm/cpu.cpp)
    set_target_properties(${kernel} PROPERTIES PREFIX "" CXX_STANDARD 17)
    target_include_directories(${kernel} PRIVATE src/rhomill/kernels)
    target_compile_definitions(${kernel} PRIVATE LIMBS=${limbs} LIMB_HEADER="ecm/limbs/${name}.h")
    target_compile_options(${kernel} PRIVATE -O2 -fno-strict-aliasing -Wall -Wextra ${ARGN})
    install(TARGETS ${kernel} LIBRARY DESTINATION rhomill/kernels/built)
  endforeach()
endfunction()

add_ecm_kernels(plain 2 18)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_ecm_kernels(avx2 3 36 -mavx2)
  add_ecm_kernels(ifma 2 20 -mavx512f -mavx512ifma)
endif()

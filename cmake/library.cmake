function(patrec_compile_settings target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/include ${PROJECT_SOURCE_DIR}/cpp/src)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /utf-8 /bigobj /wd4251 /wd4275)
  else()
    # Only an explicit fma fuses, so that two routes to one number give the same bits.
    target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno
                           $<$<BOOL:${PATREC_WERROR}>:-Werror>
                           $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>) # collects less often
  endif()
endfunction()

function(patrec_use_eigen target)
  target_include_directories(${target} SYSTEM PRIVATE ${PATREC_EIGEN_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY
                             EIGEN_STACK_ALLOCATION_LIMIT=16384) # musl gives a thread 128 kB in all
endfunction()

file(GLOB_RECURSE patrec_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/src/*.cpp
     ${PROJECT_SOURCE_DIR}/cpp/capi/*.cpp)
file(GLOB_RECURSE patrec_kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/src/kernels/*.cpp)
list(REMOVE_ITEM patrec_sources ${patrec_kernel_sources})

# Most of the time of a small source goes in the headers and templates that it shares with its neighbours,
# so these folders are compiled together, and any other alone. Names in anonymous namespaces must differ in a unit.
set(patrec_units runtime-storage-linalg model-em-registry-capi gaussian-maxent-discrete parzen-neighbors-svm
                 decision-compose)
function(patrec_compile_in_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PATREC_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes the sources of a unit for headers, in which it would mind anonymous namespaces.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    string(REGEX REPLACE ".*/cpp/(src/)?(density/)?([a-z]+)/.*" "\\3" unit ${source})
    if("${patrec_units}" MATCHES "(^|;)(([a-z]+-)*${unit}(-[a-z]+)*)(;|$)")
      set(unit ${CMAKE_MATCH_2})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()

# Outside the kernels, these passes take a fifth of GCC's time and gain nothing that the benchmarks show.
set(patrec_idle_passes
    -fno-devirtualize-speculatively -fno-expensive-optimizations -fno-gcse -fno-ipa-cp -fno-ipa-icf -fno-ipa-sra
    -fno-partial-inlining -fno-reorder-blocks-and-partition -fno-rerun-cse-after-loop -fno-schedule-insns2
    -fno-thread-jumps -fno-tree-vrp)

add_library(patrec ${patrec_sources})
patrec_compile_in_units(patrec ${patrec_sources})
target_compile_options(patrec PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${patrec_idle_passes}>")
add_library(patrec::patrec ALIAS patrec)
patrec_compile_settings(patrec)
if(NOT SKBUILD) # A wheel has no symbolic links, so each versioned name would be another copy.
  set_target_properties(patrec PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_include_directories(patrec INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cpp/src/storage/codec.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${PATREC_JSON_INCLUDE_DIR})
target_compile_definitions(patrec PRIVATE PATREC_BUILDING PATREC_VERSION="${PROJECT_VERSION}")
patrec_use_eigen(patrec)
if(NOT BUILD_SHARED_LIBS)
  target_compile_definitions(patrec PUBLIC PATREC_STATIC)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The library's calls to itself are then as direct as in a static one.
  target_compile_options(patrec PRIVATE -fno-semantic-interposition)
  target_link_options(patrec PRIVATE LINKER:-Bsymbolic-functions)
endif()
target_link_libraries(patrec PRIVATE Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(patrec PRIVATE OpenMP::OpenMP_CXX)
endif()

# Kernels are optimised in every build type: unoptimised, their inline helpers would be emitted
# and merged across instruction sets.
function(patrec_add_kernels isa)
  add_library(patrec_${isa} OBJECT ${patrec_kernel_sources})
  patrec_compile_settings(patrec_${isa})
  patrec_compile_in_units(patrec_${isa} ${patrec_kernel_sources})
  patrec_use_eigen(patrec_${isa})
  string(TOUPPER ${isa} upper_isa)
  target_compile_definitions(patrec_${isa} PRIVATE PATREC_ISA=${isa} PATREC_ISA_${upper_isa} PATREC_STATIC)
  target_compile_options(patrec_${isa} PRIVATE $<IF:$<BOOL:${MSVC}>,/Ob1,-O2> ${ARGN})
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address,undefined,fuzzer")
    # Each access is still checked for overruns. These checks make unrolled loops very slow to compile.
    target_compile_options(patrec_${isa} PRIVATE
                           -fno-sanitize=fuzzer-no-link,alignment,null,object-size,pointer-overflow)
  endif()
  target_sources(patrec PRIVATE $<TARGET_OBJECTS:patrec_${isa}>)
endfunction()

patrec_add_kernels(baseline)
# It renames Eigen.
set_source_files_properties(${PROJECT_SOURCE_DIR}/cpp/src/kernels/dense.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # It is all Eigen's code, and instrumenting it would take minutes.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/cpp/src/kernels/dense.cpp PROPERTIES
                              COMPILE_OPTIONS "-fno-sanitize=all;-DNDEBUG")
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" PATREC_TARGET_IS_X86_64)
if(PATREC_TARGET_IS_X86_64)
  if(MSVC)
    patrec_add_kernels(avx2 /arch:AVX2)
    patrec_add_kernels(avx512 /arch:AVX512)
  else()
    patrec_add_kernels(avx2 -mavx2 -mfma)
    set(patrec_avx512_flags -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
    patrec_add_kernels(avx512 ${patrec_avx512_flags})
  endif()
  target_compile_definitions(patrec_avx512 PRIVATE PATREC_ISA_AVX2)
  target_compile_definitions(patrec PRIVATE PATREC_HAS_AVX2)
endif()

# The neighbour filter alone is compiled once more, for a processor's own unit for products of bytes.
function(patrec_add_byte_unit)
  string(JOIN " " CMAKE_REQUIRED_FLAGS ${ARGN})
  check_cxx_source_compiles("
    #if !defined(__linux__) || !(defined(__AMX_INT8__) || defined(__ARM_FEATURE_DOTPROD))
    #error
    #endif
    int main() {}" PATREC_HAS_BYTE_UNIT)
  if(PATREC_HAS_BYTE_UNIT)
    set(patrec_kernel_sources ${PROJECT_SOURCE_DIR}/cpp/src/kernels/filter.cpp)
    patrec_add_kernels(byte_unit ${ARGN})
    set_source_files_properties(${PROJECT_SOURCE_DIR}/cpp/src/neighbors/filter/filter_choice.cpp PROPERTIES
                                COMPILE_DEFINITIONS PATREC_HAS_BYTE_UNIT)
  endif()
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND PATREC_TARGET_IS_X86_64)
  patrec_add_byte_unit(${patrec_avx512_flags} -mamx-tile -mamx-int8 -DPATREC_ISA_AVX2 -DPATREC_ISA_AVX512)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  patrec_add_byte_unit(-march=armv8.2-a+dotprod)
endif()

function(patrec_test_program name)
  add_executable(${name} ${ARGN})
  patrec_compile_settings(${name})
  target_link_libraries(${name} PRIVATE patrec)
endfunction()

file(GLOB_RECURSE patrec_test_sources CONFIGURE_DEPENDS *_test.cpp)
if(BUILD_SHARED_LIBS)
  # They test internal functions, which a shared library hides.
  list(FILTER patrec_test_sources EXCLUDE REGEX "/(cores|fork|pool|runtime|.*_kernels)_test.cpp$")
endif()
if(WIN32 OR CMAKE_CROSSCOMPILING_EMULATOR)
  list(FILTER patrec_test_sources EXCLUDE REGEX "/fork_test.cpp$")
endif()
patrec_test_program(patrec_tests main.cpp ${patrec_test_sources})
target_link_libraries(patrec_tests PRIVATE Threads::Threads)
# Tests of kernels must choose among the same sets as the library.
target_compile_definitions(patrec_tests PRIVATE $<$<BOOL:${PATREC_TARGET_IS_X86_64}>:PATREC_HAS_AVX2>)
# As one unit, so names in anonymous namespaces must differ between the files.
set_target_properties(patrec_tests PROPERTIES UNITY_BUILD ${PATREC_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(patrec_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set_source_files_properties(eigen_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PATREC_EIGEN_INCLUDE_DIR})
if(NOT MSVC)
  target_compile_options(patrec_tests PRIVATE -O0)
endif()

# A suite is a file. Each runs on the best kernels that the processor has, and on the baseline;
# those of kernels on the set between as well.
foreach(source IN LISTS patrec_test_sources)
  cmake_path(GET source STEM suite)
  add_test(NAME ${suite} COMMAND patrec_tests ${suite})
  add_test(NAME ${suite}_baseline COMMAND patrec_tests ${suite})
  set_tests_properties(${suite}_baseline PROPERTIES ENVIRONMENT PATREC_ISA=baseline)
  if(suite MATCHES _kernels_test AND PATREC_TARGET_IS_X86_64)
    add_test(NAME ${suite}_avx2 COMMAND patrec_tests ${suite})
    set_tests_properties(${suite}_avx2 PROPERTIES ENVIRONMENT PATREC_ISA=avx2 SKIP_REGULAR_EXPRESSION "processor or build lacks")
  endif()
endforeach()

# Programs that the Python tests and the benchmarks run.
patrec_test_program(patrec_round_trip ../native/round_trip.cpp)
patrec_test_program(patrec_one_row ../native/one_row.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(patrec_one_row PRIVATE LINKER:--wrap=malloc,--wrap=calloc)
endif()

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  patrec_test_program(patrec_fuzz_load ../native/fuzz_load.cpp)
  target_link_options(patrec_fuzz_load PRIVATE -fsanitize=fuzzer)
endif()

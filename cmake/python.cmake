find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB patrec_binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${patrec_binding_sources})
patrec_compile_settings(_core)
patrec_compile_in_units(_core ${patrec_binding_sources})
target_link_libraries(_core PRIVATE patrec)
if(NOT MSVC)
  # The bindings hold no arithmetic, and optimising them harder doubles the build time.
  target_compile_options(_core PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endif()
if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)
  install(TARGETS _core LIBRARY DESTINATION .)
  # These two are compiled in, and their licences ask to travel with the code.
  foreach(package pybind11 nlohmann-json)
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c
              "import importlib.metadata as m; print(next(f.locate() for f in m.files('${package}') if f.name == 'LICENSE'))"
      OUTPUT_VARIABLE licence OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(CONVERT "${licence}" TO_CMAKE_PATH_LIST licence)
    install(FILES ${licence} DESTINATION licenses RENAME ${package}.txt)
  endforeach()
endif()

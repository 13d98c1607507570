cmake_minimum_required(VERSION 3.20)
project(decide LANGUAGES C)

find_package(patrec 0.1 REQUIRED)

add_executable(decide decide.c)
set_target_properties(decide PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(decide PRIVATE patrec::patrec)

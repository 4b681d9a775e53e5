cmake_minimum_required(VERSION 3.16)
project(spring C)
enable_testing()

add_executable(replay replay.c)
target_compile_options(replay PRIVATE -O2)
add_test(NAME replay COMMAND replay)

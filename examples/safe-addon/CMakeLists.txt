cmake_minimum_required(VERSION 3.19)
project(safe_addon CXX)

execute_process(COMMAND node -p "require('parapet/include')" OUTPUT_VARIABLE PARAPET_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)

# cmake-js passes Node's headers in CMAKE_JS_INC. Without it, take those beside the running Node.
if(NOT CMAKE_JS_INC)
  execute_process(COMMAND node -p "path.resolve(process.execPath, '../../include/node')"
                  OUTPUT_VARIABLE CMAKE_JS_INC OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_library(safe_napi MODULE napi.cc)
set_target_properties(safe_napi PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(safe_napi PRIVATE ${PARAPET_INCLUDE} ${CMAKE_JS_INC})
target_compile_features(safe_napi PRIVATE cxx_std_20)
target_compile_options(safe_napi PRIVATE -Werror=unused-result)

target_sources(horolog PRIVATE global.cpp loop.cpp runtime.cpp scheduler.cpp sim.cpp status.cpp timers.cpp)
set_source_files_properties(global.cpp TARGET_DIRECTORY horolog PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The same libraries for those who use only <horolog/horolog.h>. These targets do not raise a consumer to
# C++20, and they bring the C++ runtime to a project that has not enabled C++.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^((std)?c\\+\\+|m)$")
list(TRANSFORM cxx_runtime REPLACE ".+" "$<$<LINK_LANGUAGE:C>:\\0>")

function(horolog_add_c_interface public_name library)
  set(target horolog-${public_name})
  add_library(${target} INTERFACE)
  add_library(horolog::${public_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${public_name})
  target_include_directories(${target} INTERFACE $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} INTERFACE $<TARGET_PROPERTY:${library},INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(${target} INTERFACE $<LINK_ONLY:${library}>)
  if(NOT BUILD_SHARED_LIBS)
    target_link_libraries(${library} INTERFACE ${cxx_runtime})  # on the library, so that they follow it
  endif()
  if(HOROLOG_INSTALL)
    install(TARGETS ${target} EXPORT horolog-targets)
  endif()
endfunction()

horolog_add_c_interface(c horolog)
if(TARGET horolog-cron)
  target_sources(horolog-cron PRIVATE cron.cpp)
  horolog_add_c_interface(c-cron horolog-cron)
endif()

# find_package(unified-runtime-rs), then link unified-runtime-rs::loader.
if(NOT TARGET unified-runtime-rs::loader)
  get_filename_component(_ur_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(unified-runtime-rs::loader SHARED IMPORTED)
  set_target_properties(unified-runtime-rs::loader PROPERTIES
    IMPORTED_LOCATION "${_ur_prefix}/lib/libur_loader.so.0"
    IMPORTED_SONAME libur_loader.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_ur_prefix}/include")
  unset(_ur_prefix)
endif()

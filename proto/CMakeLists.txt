# Included as "proto/NAME.h". Hidden symbols keep the shared SDK's exports to its public functions.
add_library(lpl_proto STATIC address.c)
target_include_directories(lpl_proto PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(lpl_proto PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

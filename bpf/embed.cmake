# cmake -DOBJECT=FILE -DSOURCE=FILE -P embed.cmake writes the definitions that object.h declares.
file(READ ${OBJECT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${SOURCE} "#include \"bpf/object.h\"
_Alignas(8) const unsigned char lpl_steer_object[] = {${bytes}};
const size_t lpl_steer_object_bytes = sizeof lpl_steer_object;
")

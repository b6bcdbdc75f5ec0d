# A script for lpl_embed(): writes SYMBOL.c with the bytes of FILE, aligned for SPIR-V's words.
file(READ ${FILE} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${SYMBOL}.c "#include <stddef.h>
_Alignas(4) const unsigned char ${SYMBOL}[] = {${bytes}};
const size_t ${SYMBOL}_bytes = sizeof ${SYMBOL};
")

/* A plugin that cannot be loaded, in the way that a macro chooses. */
#include "lpl/plugin.h"

void lpl_function_of_no_library(void);

LPL_API void* flawed_setup(const lpl_host* host, lpl_instance* self) {
#ifdef UNRESOLVED
    lpl_function_of_no_library();
#endif
    host->fail(self, "it was set up");
    return NULL;
}

#if defined(NEWER_ABI)
LPL_PLUGIN = {.size = sizeof(lpl_plugin), .abi = LPL_PLUGIN_ABI + 1, .name = "flawed", .setup = flawed_setup};
#elif defined(NO_HEAD)
LPL_PLUGIN = {.name = "flawed", .setup = flawed_setup};
#elif !defined(NO_ENTRY)
LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "flawed", .setup = flawed_setup};
#endif

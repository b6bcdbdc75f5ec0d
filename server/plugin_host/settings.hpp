#pragma once

#include "plugin_host/options.hpp"

namespace lpl {

struct PluginSettings {
    /// Names or paths.
    std::vector<std::string> load;
    /// The options of all the plugins.
    std::vector<GivenOption> options;
    /// See open_plugin().
    bool apart = false;
    bool check_determinism = false;
    uint32_t max_picture_entities = 16'384;
};

} // namespace lpl

#pragma once

#include "lpl/plugin.h"
#include "plugin_host/call_tracking.hpp"
#include "plugin_host/options.hpp"

#include <atomic>
#include <optional>

namespace lpl {
class Plugins;
}

/// One loaded plugin. Once its setup has returned, only the atomics change.
struct lpl_instance {
    lpl::Plugins& host;
    /// Its place in Plugins::all().
    uint32_t index;
    lpl_plugin entry;
    std::string name;
    lpl::Options options;
    std::vector<const lpl_instance*> needs{};

    bool in_setup = false;
    std::vector<lpl::Error> setup_errors{};
    void* user = nullptr;
    std::optional<lpl_handlers> handlers{};
    lpl_adapter_fn* adapter = nullptr;
    const lpl::CallSite& admit_site =
        lpl::CallSite::of(name, "its admit handler", lpl::CallSite::Kind::brief);

    /// Calls of the host that were refused as mistakes.
    std::atomic<uint64_t> mistakes = 0;
    /// How many pictures its adapter has taken, and how many notices those pictures lacked.
    std::atomic<uint64_t> pictures = 0;
    std::atomic<uint64_t> lost_notices = 0;
};
